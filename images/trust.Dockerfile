# Makes an image trust the certificates that NODE_EXTRA_CA_CERTS names on the host, beside the public ones.
ARG BASE
FROM ${BASE}
COPY ca.pem /etc/fleet-ca.pem
COPY apt.conf /etc/apt/apt.conf.d/90fleet-ca
ENV NODE_EXTRA_CA_CERTS=/etc/fleet-ca.pem \
    SSL_CERT_FILE=/etc/fleet-ca.pem \
    CURL_CA_BUNDLE=/etc/fleet-ca.pem \
    GIT_SSL_CAINFO=/etc/fleet-ca.pem \
    PIP_CERT=/etc/fleet-ca.pem \
    REQUESTS_CA_BUNDLE=/etc/fleet-ca.pem \
    CARGO_HTTP_CAINFO=/etc/fleet-ca.pem
