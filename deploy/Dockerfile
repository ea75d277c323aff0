# Build from the repository's root: docker build -f deploy/Dockerfile -t holdfast .
ARG GO_IMAGE=golang:1.26.8-bookworm
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w -X main.release=${VERSION}" -o /out/holdfast ./cmd/holdfast

FROM ${BASE_IMAGE}
# A database opens only under the major release that made it, so PostgreSQL's is named.
# Debian's mirrors drop old package versions, so those are not.
# hadolint ignore=DL3008
RUN mkdir -p /etc/postgresql-common/createcluster.d \
    && echo 'create_main_cluster = false' > /etc/postgresql-common/createcluster.d/none.conf \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates curl git postgresql-15 tini tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home holdfast \
    && install -d -o holdfast -g holdfast -m 700 /data
COPY --from=build /out/holdfast /usr/local/libexec/holdfast
COPY deploy/entrypoint.sh /usr/local/bin/holdfast

ENV HOLDFAST_GATEWAY__BIND=0.0.0.0 \
    HOLDFAST_GATEWAY__PORT=18789 \
    HOLDFAST_LOG_STDERR=true
VOLUME /data
EXPOSE 18789
HEALTHCHECK --interval=15s --timeout=10s --start-period=2m \
    CMD ["sh", "-c", "url=127.0.0.1:$HOLDFAST_GATEWAY__PORT/health; curl -fs --noproxy '*' http://$url || curl -fsk --noproxy '*' https://$url"]
# There is no USER: the script gives up root once it has read who owns the home.
ENTRYPOINT ["tini", "--", "holdfast"]
CMD ["serve"]
