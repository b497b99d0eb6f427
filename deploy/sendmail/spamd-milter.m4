dnl Add to /etc/mail/sendmail.mc, above the MAILER lines and below filters that verify DKIM.
dnl
dnl With no F= flag, mail is accepted while the filter is down or frozen, after the waits in T=.
dnl Keep R and E above the deadline of the filter.
INPUT_MAIL_FILTER(`spamd-milter', `S=inet:8894@127.0.0.1, T=C:2s;S:5s;R:8s;E:15s')dnl
dnl
dnl The sendmail command hands mail over by SMTP on loopback, like any other client. This port
dnl tells its mail apart, so that it passes untouched; submit.m4 points the command at it.
dnl Any DAEMON_OPTIONS line turns off the default listener, so port 25 needs a line of its own.
DAEMON_OPTIONS(`Name=ORIGINATING, Family=inet, Addr=127.0.0.1, Port=8825')dnl
