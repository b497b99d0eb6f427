# A whole mail site that only receives: see docs/docker.md. Every port is published on loopback.

x-site: &site
  MAIL_DOMAIN: ${MAIL_DOMAIN:-example.org}
  MAIL_USERS: ${MAIL_USERS:-alice bob}

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  depends_on:
    secrets: {condition: service_completed_successfully}

services:
  secrets:
    build: {context: ., target: dovecot}
    command: [/deploy/compose/secrets.sh]
    environment: *site
    network_mode: none
    volumes: ["secrets:/secrets"]

  filter:
    <<: *service
    build: {context: ., target: filter}
    init: true
    read_only: true
    cap_drop: [ALL]
    tmpfs: [/tmp]
    stop_grace_period: 50s
    ports: ["127.0.0.1:8895:8895"]
    environment:
      SPAMD_SITE__DOMAINS: '["${MAIL_DOMAIN:-example.org}"]'
    volumes:
      - lessons:/var/lib/spamd-milter
      - secrets:/secrets:ro
      - ./deploy/compose/spamd.toml:/etc/spamd-milter/spamd.toml:ro

  postfix:
    <<: *service
    build: {context: ., target: postfix}
    command: [/deploy/compose/postfix.sh]
    environment: *site
    ports: ["127.0.0.1:2525:25"]
    volumes: ["queue:/var/spool/postfix", "secrets:/secrets:ro"]

  dovecot:
    <<: *service
    build: {context: ., target: dovecot}
    command: [/deploy/compose/dovecot.sh]
    ports: ["127.0.0.1:9993:993"]
    volumes: ["mail:/srv/mail", "secrets:/secrets:ro"]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - metrics:/prometheus
      - ./deploy/compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/prometheus/spamd-milter.rules.yml:/etc/prometheus/spamd-milter.rules.yml:ro

  grafana:
    <<: *service
    image: grafana/grafana:12.1.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/spamd-milter.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - grafana:/var/lib/grafana
      - secrets:/secrets:ro
      - ./deploy/grafana:/dashboards:ro
      - ./deploy/compose/grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/spamd-milter.yml:ro
      - ./deploy/compose/grafana-datasources.yml:/etc/grafana/provisioning/datasources/spamd-milter.yml:ro

volumes:
  grafana:
  lessons:
  mail:
  metrics:
  queue:
  secrets:
