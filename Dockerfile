FROM python:3.11-slim

# PyPI's torch for Linux brings gigabytes of CUDA libraries.
RUN pip install --no-cache-dir --index-url https://download.pytorch.org/whl/cpu torch==2.13.0
COPY . /source
RUN pip install --no-cache-dir "/source[cluster]" \
    && useradd --create-home --uid 1000 clais \
    && install --directory --owner clais --mode 700 /var/lib/clais /work

USER clais
ENV CLAIS_HOME=/var/lib/clais
ENV NUMBA_CACHE_DIR=/var/lib/clais/kernels
VOLUME /var/lib/clais
WORKDIR /work
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=180s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/ready')"]
# A key that the server printed would stay in the container's log. Until `clais keys add`, it refuses requests.
CMD ["clais", "serve", "--host", "0.0.0.0", "--no-first-key"]
