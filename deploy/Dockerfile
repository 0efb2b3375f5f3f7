# The server, with Debian's Mosquitto for `pocketrec-server mosquitto`. From the checkout:
#   docker build -f deploy/Dockerfile -t pocketrec .
FROM python:3.14-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY agent agent
COPY server server
COPY shared shared
RUN python -m venv /opt/pocketrec && /opt/pocketrec/bin/pip install --no-cache-dir '.[server,postgresql]'

FROM python:3.14-slim-bookworm
RUN apt-get update \
    && apt-get install -y --no-install-recommends mosquitto \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/pocketrec --shell /usr/sbin/nologin pocketrec \
    && install -d -m 700 -o pocketrec -g pocketrec /var/lib/pocketrec
COPY --from=build /opt/pocketrec /opt/pocketrec
ENV PATH=/opt/pocketrec/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/var/lib/pocketrec/compiled \
    POCKETREC_SERVER_DATA=/var/lib/pocketrec \
    POCKETREC_SERVER_HOST=0.0.0.0
USER 10001
VOLUME /var/lib/pocketrec
EXPOSE 8470 8471 8472
ENTRYPOINT ["pocketrec-server"]
CMD ["serve"]
