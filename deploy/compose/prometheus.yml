global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - spamd-milter.rules.yml

scrape_configs:
  - job_name: spamd-milter
    static_configs:
      - targets: ["filter:9894"]
