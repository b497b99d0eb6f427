apiVersion: 1
providers:
  - name: spamd-milter
    type: file
    options:
      path: /dashboards
