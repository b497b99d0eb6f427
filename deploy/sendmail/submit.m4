dnl Add to /etc/mail/submit.mc, above the msp feature: see spamd-milter.m4.
define(`RELAY_MAILER_ARGS', `TCP $h 8825')dnl
