ARG PYTHON=3.13

# The full image has a compiler, for a platform on which a package has no wheel, as with Faust on Arm.
FROM python:${PYTHON} AS build
# Optional extras, with commas between them. Not `local`: the image runs no servers of its own.
ARG EXTRAS=""
WORKDIR /build
COPY . .
RUN python -m venv /opt/ingester
RUN /opt/ingester/bin/pip install --no-cache-dir --constraint requirements.txt ".${EXTRAS:+[$EXTRAS]}"

FROM python:${PYTHON}-slim
COPY --from=build /opt/ingester /opt/ingester
ENV PATH=/opt/ingester/bin:$PATH INGESTER_LISTEN=0.0.0.0:6066
USER 10001:10001
EXPOSE 6066
ENTRYPOINT ["ingester"]
CMD ["run"]
