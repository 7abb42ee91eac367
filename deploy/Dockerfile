# From the repository's root:
#   docker build -f deploy/Dockerfile -t runband:0.2.0 .
#   docker build -f deploy/Dockerfile -t runband:0.2.0-gpu --target gpu .
# Behind a package mirror, add either or both. Neither reaches the image:
#   --build-arg PIP_INDEX_URL=URL --secret id=ca-bundle,src=FILE

FROM python:3.11-slim-bookworm AS python-base

FROM python-base AS installer
ARG PIP_INDEX_URL
ENV UV_DEFAULT_INDEX=$PIP_INDEX_URL
# Otherwise pip and uv trust only the certificates that they ship with.
ENV PIP_CERT=/etc/ssl/certs/ca-certificates.crt SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 VIRTUAL_ENV=/opt/runband
WORKDIR /source
COPY pyproject.toml requirements.lock ./
RUN --mount=type=secret,id=ca-bundle,target=/etc/ssl/certs/ca-certificates.crt \
    pip install --no-cache-dir -c requirements.lock uv && uv venv /opt/runband
# The lock file that uv would make could be written by every user.
RUN install -m 644 /dev/null /opt/runband/.lock

# Libraries and Runband are separate layers, so that a release does not ship PyTorch again.
FROM installer AS libraries
RUN --mount=type=secret,id=ca-bundle,target=/etc/ssl/certs/ca-certificates.crt \
    uv pip install -c requirements.lock -r pyproject.toml --extra all

FROM libraries AS gpu-libraries
RUN --mount=type=secret,id=ca-bundle,target=/etc/ssl/certs/ca-certificates.crt \
    uv pip install -c requirements.lock -r pyproject.toml --extra hf

FROM installer AS package
COPY . .
RUN --mount=type=secret,id=ca-bundle,target=/etc/ssl/certs/ca-certificates.crt \
    uv pip install --no-deps .

# Compiled here, so that no container has to, and owned by root, so that none can change it.
FROM libraries AS sandbox
COPY --from=package /opt/runband /opt/runband
RUN /opt/runband/bin/python -m runband.sandbox.build /opt/sandbox

FROM python-base AS runtime
# A new volume on /models takes its owner from this folder.
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp runband \
    && install -d -o runband -g runband /models
ENV PATH=/opt/runband/bin:$PATH HOME=/tmp HF_HOME=/models PYTHONUNBUFFERED=1
ENV RUNBAND_SANDBOX_DIR=/opt/sandbox
USER 10001:10001
WORKDIR /tmp
ENTRYPOINT ["runband"]

# PyTorch brings its CUDA libraries, and the container runtime brings the driver.
FROM runtime AS gpu
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=gpu-libraries /opt/runband /opt/runband
COPY --from=package /opt/runband /opt/runband
COPY --from=sandbox /opt/sandbox /opt/sandbox
CMD ["worker", "--queues", "gpu"]

FROM runtime AS cpu
COPY --from=libraries /opt/runband /opt/runband
COPY --from=package /opt/runband /opt/runband
COPY --from=sandbox /opt/sandbox /opt/sandbox
EXPOSE 8000
CMD ["serve", "--host", "0.0.0.0"]
