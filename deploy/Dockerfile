# From the root of a clone: docker build -f deploy/Dockerfile -t mapmm .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -o /image/usr/local/bin/ ./cmd/driver ./cmd/worker
# /var/tmp is the default scratch. The certificates are for S3 and Ignite over TLS.
RUN install -d -m 1777 /image/var/tmp /image/data && \
    install -D -m 644 -t /image/etc/ssl/certs /etc/ssl/certs/ca-certificates.crt

FROM scratch
COPY --from=build /image/ /
ENV PATH=/usr/local/bin MAPMM_KEY_FILE=/etc/mapmm/cluster.key
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
WORKDIR /data
EXPOSE 7946
CMD ["worker", "--listen", ":7946"]
