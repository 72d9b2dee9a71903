# Build it from the project's folder: docker build -f deploy/Dockerfile -t dq-assets .
FROM python:3.11-slim

# For example: --build-arg EXTRAS=aws,models
ARG EXTRAS=""
COPY pyproject.toml constraints.txt README.md dagster.yaml /opt/dq/
COPY dq_assets /opt/dq/dq_assets
RUN pip install --no-cache-dir --constraint /opt/dq/constraints.txt "/opt/dq${EXTRAS:+[$EXTRAS]}" \
    && useradd --uid 10001 --home-dir /var/lib/dq dq \
    && install --directory --owner dq --group dq --mode 0700 /var/lib/dq

USER dq
WORKDIR /var/lib/dq
ENV DQ_HOME=/var/lib/dq PYTHONUNBUFFERED=1
VOLUME /var/lib/dq
EXPOSE 8000
HEALTHCHECK --start-period=4m --timeout=20s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["dq"]
CMD ["up", "--host", "0.0.0.0"]
