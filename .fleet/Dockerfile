# The tests sign a commit, list processes and drive a terminal.
ARG BASE
FROM ${BASE}
RUN apt-get update && apt-get install -y --no-install-recommends openssh-client procps tmux
