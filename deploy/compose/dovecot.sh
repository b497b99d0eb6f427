#!/bin/sh
# Run the stack's Dovecot, with the Sieve rule and master user that any other site uses.
set -eu
cd /etc/dovecot

cp /deploy/compose/dovecot.conf /deploy/dovecot/spam-to-junk.sieve .
ln -sf /secrets/master.passwd spamd-milter.passwd
sievec spam-to-junk.sieve
chown mail:mail /srv/mail
rm -f /run/dovecot/master.pid
exec dovecot -F
