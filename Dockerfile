FROM node:22-slim AS web
WORKDIR /web
COPY internal/web/package.json internal/web/package-lock.json internal/web/.npmrc ./
RUN npm ci --ignore-scripts
COPY internal/web ./
RUN npm run vendor

FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
COPY --from=web /web/static/vendor internal/web/static/vendor
ARG VERSION=unknown
RUN make build VERSION="$VERSION"

# Alpine brings the root certificates that OIDC needs, and wget for health checks.
FROM alpine:3
COPY --from=build /src/bin/ /usr/local/bin/
USER 65532:65532
ENV ARBOR_LISTEN=:8080
EXPOSE 8080
CMD ["arbor", "serve"]
