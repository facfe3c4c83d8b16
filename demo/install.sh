#!/bin/sh
# Installs what the demo and the live tests need, on Debian or Ubuntu. What is already there is left alone.
set -eu
stack="$(cd "$(dirname "$0")/.." && pwd)/.stack"
PATH="$stack/bin:$PATH"

missing=""
command -v javac >/dev/null || missing="default-jdk-headless"
command -v prometheus >/dev/null || missing="$missing prometheus"
ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || missing="$missing postgresql"
[ -e /usr/share/java/HikariCP.jar ] || missing="$missing libhikaricp-java"
[ -e /usr/share/java/slf4j-api.jar ] || missing="$missing libslf4j-java"
[ -e /usr/share/java/tomcat10-embed-core.jar ] || missing="$missing libtomcat10-embed-java"
[ -e /usr/share/java/tomcat10-annotations-api.jar ] || missing="$missing libtomcat10-java"
[ -e /usr/share/java/postgresql.jar ] || missing="$missing libpostgresql-jdbc-java"
[ -e /usr/share/java/mariadb-java-client.jar ] || missing="$missing libmariadb-java"
command -v wrk >/dev/null || missing="$missing wrk"
command -v hey >/dev/null || missing="$missing hey"
command -v ab >/dev/null || missing="$missing apache2-utils"
command -v npm >/dev/null || missing="$missing npm"
if [ -n "$missing" ]; then
    [ "$(id -u)" = 0 ] && sudo="" || sudo="sudo"
    $sudo apt-get update -qq
    # Where there is an init system, Debian also starts Prometheus and PostgreSQL as services. The demo uses neither.
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
fi

# Debian has no k6, and its mysqld is MariaDB.
if ! command -v k6 >/dev/null || ! command -v mysql >/dev/null || ! mysqld --version 2>/dev/null | grep -q ' Ver 8\.0\.'; then
    if ! command -v micromamba >/dev/null; then
        echo "k6 and MySQL 8.0 come from conda-forge. Install micromamba, or put k6, mysql and mysqld on PATH." >&2
        exit 1
    fi
    [ -d "$stack/conda-meta" ] && action=install || action=create
    micromamba "$action" --yes --quiet --prefix "$stack" -c conda-forge 'k6=1.2' 'mysql-server=8.0' 'mysql-client=8.0'
fi

# Only the live test of the benchmarking tools needs these. Without its scripts, Artillery downloads no browser.
if ! command -v autocannon >/dev/null || ! command -v artillery >/dev/null; then
    npm install --global --prefix "$stack" --ignore-scripts --no-audit --no-fund --loglevel error autocannon@9.0.0 artillery@2.0.21
fi
