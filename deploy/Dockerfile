# From the repository's root: docker build -f deploy/Dockerfile -t tracejury .
FROM python:3.11-slim AS base

FROM base AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/tracejury \
    UV_PYTHON_DOWNLOADS=never \
    UV_COMPILE_BYTECODE=1 \
    UV_NO_CACHE=1
WORKDIR /source
# Dependencies first, so that a change to the source does not fetch them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --extra s3 --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --extra s3 --no-editable

FROM base
RUN groupadd --gid 10001 tracejury \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/tracejury --no-create-home --shell /usr/sbin/nologin tracejury \
    && install -d -o tracejury -g tracejury -m 700 /var/lib/tracejury
COPY --from=build /opt/tracejury /opt/tracejury
ENV PATH=/opt/tracejury/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    TRACEJURY_DATA_DIR=/var/lib/tracejury
USER 10001:10001
VOLUME /var/lib/tracejury
EXPOSE 8000
ENTRYPOINT ["tracejury"]
CMD ["serve", "--host", "0.0.0.0"]
