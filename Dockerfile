# The last stage, and the default, is the filter. The two before it are for docker-compose.yml.

FROM debian:bookworm-slim AS postfix
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends postfix \
    && rm -rf /var/lib/apt/lists/*
COPY deploy /deploy

FROM debian:bookworm-slim AS dovecot
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        dovecot-imapd dovecot-lmtpd dovecot-sieve openssl \
    && rm -rf /var/lib/apt/lists/*
COPY deploy /deploy

FROM debian:bookworm-slim AS build
# Such as "[postgres]".
ARG EXTRAS=""
COPY hatch_build.py pyproject.toml README.md /source/
COPY scripts/make-venv /source/scripts/
COPY deploy /source/deploy
COPY spamd /source/spamd
RUN /source/scripts/make-venv /opt/spamd-milter "/source$EXTRAS" \
    && /opt/spamd-milter/bin/python -m pip uninstall --quiet --yes pip setuptools

FROM debian:bookworm-slim AS filter
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libmilter1.0.1 python3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/spamd-milter --shell /usr/sbin/nologin spamd-milter \
    && install -d -o 10001 -g 10001 -m 700 /var/lib/spamd-milter
COPY --from=build /opt/spamd-milter /opt/spamd-milter
ENV PATH=/opt/spamd-milter/bin:$PATH
USER 10001:10001
VOLUME /var/lib/spamd-milter
EXPOSE 8894 8895 9894
HEALTHCHECK --interval=15s --timeout=10s --start-period=1m \
    CMD ["python3", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:9894/health')"]
ENTRYPOINT ["spamd"]
CMD ["serve", "--milter", "inet:0.0.0.0:8894", "--metrics", "inet:0.0.0.0:9894"]
