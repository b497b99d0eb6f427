# Merge this into /etc/prometheus/prometheus.yml, and put the rules file beside that.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - spamd-milter.rules.yml

scrape_configs:
  - job_name: spamd-milter  # The alerts and the dashboard select on this name.
    static_configs:
      - targets: ["127.0.0.1:9894"]
