#!/bin/sh
# Run the stack's Postfix: postfix.cf, with the same milter line that any other site uses.
set -eu
cd /etc/postfix

sed 's/127\.0\.0\.1/filter/' /deploy/postfix/main.cf | cat /deploy/compose/postfix.cf - > main.cf
sed 's/$/ mailbox/' /secrets/users.txt > mailboxes
echo "postmaster@$MAIL_DOMAIN $(grep '^postmaster@' /secrets/users.txt || head -n 1 /secrets/users.txt)" > postmaster
postconf "mydomain = $MAIL_DOMAIN"
# The container is the jail. In a chroot, Postfix could not look up the other services.
postconf -F '*/*/chroot = n'
rm -f /var/spool/postfix/pid/master.pid
exec postfix start-fg
