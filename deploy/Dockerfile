FROM node:26-slim AS node

FROM python:3.14 AS build
COPY --from=node /usr/local /opt/node
ENV PATH=/opt/node/bin:$PATH
COPY . /source
RUN python -m venv /opt/okulo \
 && /opt/okulo/bin/pip install --no-cache-dir -r /source/requirements.txt \
 && /opt/okulo/bin/pip install --no-cache-dir --no-deps /source

FROM python:3.14-slim
COPY --from=build /opt/okulo /opt/okulo
RUN useradd --system --create-home okulo && install -d -o okulo -m 700 /data
USER okulo
ENV PATH=/opt/okulo/bin:$PATH OKULO_DATA=/data
CMD ["okulo", "serve", "--host", "0.0.0.0"]
