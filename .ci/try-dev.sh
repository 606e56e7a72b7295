# Sourced by the checks of built programs, which set $subject first. $work is a folder away from the checkout.
fail() { echo "$subject: $*" >&2; exit 1; }

work=$(mktemp -d) pid=
trap '[[ -z $pid ]] || { kill "$pid" && wait "$pid"; } || true; rm -rf "$work"' EXIT
chmod 755 "$work" # Under root, PostgreSQL's user passes through it.

get() { curl -fsS --max-time 30 "$(<data/url)$1" "${@:2}"; }

# start_dev PROGRAM runs `arbor dev` in $work, and waits until its demo answers.
start_dev() {
  cd "$work"
  "$1" dev --demo --data-dir data --listen 127.0.0.1:0 >/dev/null &
  pid=$!
  local deadline=$((SECONDS + 120))
  until [[ -s data/url ]]; do
    kill -0 "$pid" && ((SECONDS < deadline)) || fail "arbor dev did not start"
    sleep 0.1
  done
  [[ $(get /graphql -H "Authorization: Bearer $(<data/token)" -H 'Content-Type: application/json' \
    -d '{"query": "{ resource(ref: \"organizations/initech\") { name } }"}') == '{"data":{"resource":{"name":"initech"}}}' ]] ||
    fail "the demo does not answer"
}

stop_dev() {
  kill "$pid"
  wait "$pid" || fail "arbor dev did not stop cleanly"
  pid=
}
