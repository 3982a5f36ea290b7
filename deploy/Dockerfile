# From the project's folder:  docker build -f deploy/Dockerfile -t irl-dist:0.3.0 .
FROM python:3.11.11-slim-bookworm

# KubeRay's health probes call wget, and pyosmium links to Expat.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libexpat1 wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 irl-dist

COPY pyproject.toml README.md constraints.txt /src/
COPY irl_dist /src/irl_dist
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src
COPY jobs /app/jobs

USER 1000
WORKDIR /home/irl-dist
ENV NUMBA_CACHE_DIR=/home/irl-dist/.cache/numba RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=""
# Ray asks cloud metadata services where it runs, unless this file exists.
RUN echo '{}' > ray_bootstrap_config.yaml
CMD ["irl-dist", "--help"]
