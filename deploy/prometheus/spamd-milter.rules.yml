groups:
  - name: spamd-milter
    rules:
      - alert: SpamdDown
        expr: up{job="spamd-milter"} == 0 or absent(up{job="spamd-milter"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The spam filter does not answer.
          action: >-
            Behind a milter, mail is being delivered unfiltered; behind the SMTP proxy, it is waiting.
            Read `journalctl -u spamd-milter -e`, then run `spamd-milter doctor`.

      - alert: SpamdUnscoredMail
        expr: |
          sum by (instance) (increase(spamd_verdicts_total{verdict="unscored"}[15m]))
            > 0.01 * sum by (instance) (increase(spamd_verdicts_total[15m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of mail passes without a score.
          action: >-
            Find the cause with `journalctl -u spamd-milter -g failure`. If mail misses its deadline,
            free some CPU or raise `daemon.workers`.

      - alert: SpamdStoreFailing
        expr: spamd_healthy == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The spam filter cannot use its database, or cannot score mail.
          action: >-
            /health names the cause. Free the disk, end the process that holds the lock, or run
            `spamd-milter restore`. The filter recovers by itself.

      - alert: SpamdUntrained
        expr: spamd_model_ready == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The spam filter has too few lessons to give verdicts.
          action: >-
            `spamd-milter status` says what is missing. Add an IMAP account, or run
            `spamd-milter learn --spam PATH --ham PATH`.

      - alert: SpamdWatcherFailing
        expr: spamd_imap_accounts{state="failing"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some IMAP accounts cannot be read, so their users' corrections wait.
          action: >-
            `spamd-milter status` gives each account's error, and `spamd-milter doctor` tries each login.

      - alert: SpamdWatcherBehind
        expr: spamd_imap_lag_seconds > 900
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An IMAP account has not been read for more than 15 minutes.
          action: >-
            `spamd-milter status` shows which. Check the IMAP server's load, and raise `imap.connections`.

      # A day is compared with the six before it. The floor keeps a small site's noise out,
      # and the last line waits until there are some days to compare with.
      - alert: SpamdCorrectionsRising
        expr: |
          sum by (label) (increase(spamd_lessons_total{source=~"move|tell"}[1d])) > 10
          and
          sum by (label) (increase(spamd_lessons_total{source=~"move|tell"}[1d]))
            > 3 * sum by (label) (increase(spamd_lessons_total{source=~"move|tell"}[6d] offset 1d)) / 6
          and on () up{job="spamd-milter"} offset 4d
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Users move three times as much mail to {{ $labels.label }} as they did last week.
          action: >-
            See who is teaching what with `spamd-milter lessons`, and look for wrong lessons with
            `spamd-milter lessons suspects`. If good mail is being junked, run `spamd-milter calibrate`.

      - alert: SpamdSilent
        expr: sum by (instance) (increase(spamd_verdicts_total[1h])) == 0
        for: 5h
        labels: {severity: warning}
        annotations:
          summary: The spam filter runs, but has seen no mail for six hours.
          action: >-
            The mail server is probably passing mail by it. Run `spamd-milter doctor`, and look for "milter" in
            the mail server's log.

      - alert: SpamdMovesHeld
        expr: spamd_held_batches > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Some of users' moves look like an accident or an attack, so they teach nothing yet.
          action: >-
            Run `spamd-milter review` to approve or drop them. If nobody does, they expire, and no mail is affected.

      - alert: SpamdLoginHijacked
        expr: spamd_outgoing_suspect > 0
        labels: {severity: critical}
        annotations:
          summary: The login {{ $labels.login }} may be hijacked. The sign is its {{ $labels.sign }}.
          action: >-
            See what it sent with `spamd-milter history --from ADDRESS`. If it was hijacked, change its password
            and delete its mail from the queue.

      - alert: SpamdResolverSilent
        expr: spamd_dns_resolver_silent > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The DNS resolver does not answer, so SPF, DKIM, DMARC and the DNS lists are not checked.
          action: >-
            Mail is still scored by its content. Mend the resolver, or name another in `dns.servers`.

      - alert: SpamdDnsListSetAside
        expr: spamd_dns_list_set_aside > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The DNS list {{ $labels.zone }} answers wrongly, so it is not used.
          action: >-
            `spamd-milter doctor` says what it answered. Many lists refuse queries that come through a public resolver.

      - alert: SpamdHistoryDropping
        expr: increase(spamd_history_dropped_total[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some messages are missing from the history. The mail itself is filtered as usual.
          action: >-
            Find the cause with `journalctl -u spamd-milter -g failure`. It is usually a full disk or a lock.
