#!/bin/sh
# Make the stack's certificate and passwords, once, and its lists of users, at each start.
# Each secret can be read only by root and by the user of the service that needs it.
set -euf
umask 077
cd /secrets
chmod 755 .
mkdir -p passwords

# Write standard input to file $1, with owner $2 and mode $3, whole or not at all.
put() {
    cat > new
    chown "$2" new
    chmod "$3" new
    mv new "$1"
}

password() {
    [ -s "$1" ] || openssl rand -hex 16 | put "$1" "$2" 400
}

passwd_line() {
    echo "$1:{SHA512-CRYPT}$(openssl passwd -6 -in "$2")::::::"
}

addresses=$(for user in $(echo "$MAIL_USERS" | tr , ' '); do echo "$user@$MAIL_DOMAIN"; done | tr '[:upper:]' '[:lower:]')
if echo "$addresses" | grep -vxE '[a-z0-9][a-z0-9._-]*@[a-z0-9.-]+' >&2; then
    echo 'That is not an address. Set, for example: MAIL_DOMAIN=example.org MAIL_USERS="alice bob"' >&2
    exit 1
fi

if [ ! -s cert.pem ]; then
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 3650 -subj /CN=spamd-milter \
        -addext subjectAltName=DNS:dovecot,DNS:localhost,IP:127.0.0.1 -keyout key.pem -out new
    chmod 444 new
    mv new cert.pem
fi
password master 10001
password grafana 472
for address in $addresses; do password "passwords/$address" root; done

passwd_line spamd-milter master | put master.passwd root:dovecot 440
for address in $addresses; do passwd_line "$address" "passwords/$address"; done | put users.passwd root:dovecot 440
echo "$addresses" | put users.txt root 444
