# From the repository's root:
#   docker build -f scripts/deploy/Dockerfile -t gavel:cpu .
#   docker build -f scripts/deploy/Dockerfile -t gavel:cuda --target cuda .

FROM golang:1.27.3-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
RUN scripts/release/install.sh /out

FROM debian:bookworm-slim AS base
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out /usr/local
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /cache gavel \
    && install -d -o gavel -g gavel /cache
# Downloads and prepared weights go under /cache, and plugins stay in the image.
ENV XDG_CACHE_HOME=/cache XDG_DATA_HOME=/usr/local/share GAVEL_ADDR=:8008 GAVEL_LOG_FORMAT=json
EXPOSE 8008
ENTRYPOINT ["gavel"]
CMD ["serve"]

# The plugin brings CUDA's libraries, and NVIDIA's container runtime the driver.
FROM base AS cuda
RUN gavel plugin install cuda
# Some clusters mount the driver under /usr/local/nvidia.
ENV GAVEL_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility
ENV PATH=/usr/local/nvidia/bin:$PATH LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 10001:10001

FROM base AS cpu
USER 10001:10001
