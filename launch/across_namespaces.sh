#!/usr/bin/env bash
# Plays a matter on the fictional mailbox with each role in its own network namespace and folder.
# Exits with 77 where it may not make namespaces.
set -euo pipefail

mailbox="$(cd "$(dirname "$0")/mailbox" && pwd)"
roles=(party1 party2 party3 producer requester court)
prefix="disclose$$"
if ! ip netns add "$prefix-hub" 2>/dev/null; then
  echo "This needs iproute2 and the right to make network namespaces." >&2
  exit 77
fi
work="$(mktemp -d)"

tidy() {
  jobs -p | xargs -r kill 2>/dev/null || true
  for name in hub "${roles[@]}"; do ip netns delete "$prefix-$name" 2>/dev/null || true; done
  rm -rf "$work"
}
trap tidy EXIT
cd "$work"

ip -n "$prefix-hub" link add switch type bridge
ip -n "$prefix-hub" link set switch up
number=0
for role in "${roles[@]}"; do
  number=$((number + 1))
  ip netns add "$prefix-$role"
  ip -n "$prefix-hub" link add "$role" type veth peer name wire netns "$prefix-$role"
  ip -n "$prefix-hub" link set "$role" master switch up
  ip -n "$prefix-$role" address add "192.0.2.$number/24" dev wire
  ip -n "$prefix-$role" link set wire up
  ip -n "$prefix-$role" link set lo up
  disclose keygen "$role" --home "$role" >/dev/null
done

labels=(--labels "$mailbox/labels.csv" --label label)
disclose plan "$mailbox/mailbox.mbox" "${labels[@]}" --save-featuriser featuriser.json >/dev/null
disclose matter --request "$(cat "$mailbox/request.txt")" --sample 20 --featuriser featuriser.json \
  --producer producer/identity.crt --requester requester/identity.crt --court court/identity.crt \
  --party party1/identity.crt@192.0.2.1:7100 --party party2/identity.crt@192.0.2.2:7100 \
  --party party3/identity.crt@192.0.2.3:7100

start() {
  local role="$1"
  shift
  ip netns exec "$prefix-$role" disclose "$@" --home "$role" &
}
for role in party1 party2 party3; do start "$role" party matter.toml; done
start court court matter.toml
start requester request matter.toml
start producer produce matter.toml "$mailbox/mailbox.mbox" "${labels[@]}"

# The true labels stand in for the people.
until [ -e requester/production/manifest.json ]; do
  [ "$(jobs -rp | wc -l)" -eq 6 ] || [ -e requester/production/manifest.json ]
  for role in producer requester court; do
    rm -f batch.csv
    disclose review export batch.csv --home "$role" 2>/dev/null || continue
    awk -F, -v role="$role" 'NR == FNR { truth[FNR - 1] = $3 + 0; next }
      FNR == 1 { print role == "producer" ? "id,privilege" : "id,label"; next }
      { print $2 "," (role == "producer" ? "released" : truth[$2]) }' \
      "$mailbox/labels.csv" batch.csv >answers.csv
    disclose review import answers.csv --home "$role" --submit
  done
  sleep 1
done
wait
disclose verify requester/production --matter matter.toml
