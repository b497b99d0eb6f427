# File mail that is marked spam in Junk, unless the user's own rules have filed it.
#
# The watcher reads X-Spam-Status. With `feedback.spam_is_filed` it expects all marked mail in Junk,
# so this rule must catch everything that it counts as marked, even where the flag is missing.
require ["envelope", "fileinto", "mailbox"];

# POP3 shows only the Inbox, so its users would never find good mail that was put in Junk.
# With 97-spamd-milter-pop3.conf, they have no Junk folder, and this line leaves their spam in the Inbox.
#if not mailboxexists "Junk" { stop; }

# Spam also stays in the Inbox for these addresses. After a change, compile this file again with sievec.
if envelope :is "to" ["pop3-user@example.invalid"] {
    stop;
}

if anyof (header :is "X-Spam-Flag" "YES",
          header :contains "X-Spam-Status" "verdict=spam") {
    fileinto :create "Junk";
}
