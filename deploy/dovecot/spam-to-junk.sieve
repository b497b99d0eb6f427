# File mail that is marked spam in Junk, before the user's own rules run.
#
# The watcher reads X-Spam-Status. With `feedback.spam_is_filed` it takes marked mail outside Junk for a
# rescue, so this rule must catch everything that it counts as marked, even where the flag is missing.
require ["fileinto", "mailbox"];

if anyof (header :is "X-Spam-Flag" "YES",
          header :contains "X-Spam-Status" "verdict=spam") {
    fileinto :create "Junk";
    stop;
}
