#!/usr/bin/env bash
# Apply the manifests to a control plane on loopback, which has no nodes, and
# hold what they say of gavel to a real server.
# Usage: kubernetes.sh BINARY
set -euo pipefail
# shellcheck source=scripts/checks/harness.sh
source "$(dirname "$0")/harness.sh"
gavel=$(realpath "${1:?usage: kubernetes.sh BINARY}")
need "conda-forge has it, in etcd, kubernetes-server or kubernetes-client" etcd kube-apiserver kube-controller-manager kubectl
need "install it" curl openssl python3
cd "$scratch"

read -r etcd_port peer_port api_port < <(free_ports 3)
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >tokens.csv
openssl genrsa -out accounts.key 2048 2>/dev/null
kube() { "${isolated[@]}" kubectl --kubeconfig "$scratch/kubeconfig" "$@"; }
cat >kubeconfig <<TEXT
apiVersion: v1
kind: Config
current-context: check
contexts: [{name: check, context: {cluster: check, user: admin}}]
clusters: [{name: check, cluster: {server: "https://127.0.0.1:$api_port", certificate-authority: certs/apiserver.crt}}]
users: [{name: admin, user: {token: "$token"}}]
TEXT

etcd_url=http://127.0.0.1:$etcd_port peer_url=http://127.0.0.1:$peer_port
start etcd etcd --data-dir etcd --listen-client-urls "$etcd_url" --advertise-client-urls "$etcd_url" \
	--listen-peer-urls "$peer_url" --initial-advertise-peer-urls "$peer_url" --initial-cluster "default=$peer_url"
await "$pid" "etcd was ready" grep -q 'ready to serve client requests' etcd.log
start apiserver kube-apiserver --etcd-servers "$etcd_url" --cert-dir certs --token-auth-file tokens.csv \
	--bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port "$api_port" --endpoint-reconciler-type none \
	--authorization-mode RBAC --service-cluster-ip-range 10.0.0.0/24 --service-account-issuer check \
	--service-account-key-file accounts.key --service-account-signing-key-file accounts.key
await "$pid" "the API server was listening" grep -q 'Serving securely' apiserver.log
await "$pid" "the API server was ready" kube get --raw /readyz
start controllers kube-controller-manager --kubeconfig kubeconfig --secure-port 0 --leader-elect=false \
	--controllers deployment,replicaset,disruption,serviceaccount,horizontalpodautoscaling
controllers=$pid

# field OBJECT JSONPATH
field() { kube --namespace "$flavour" get "$1" gavel --output "jsonpath={$2}"; }

for flavour in cpu cuda; do
	kube create namespace "$flavour"
	kube label namespace "$flavour" pod-security.kubernetes.io/{enforce,warn}=restricted
	kube --namespace "$flavour" create secret generic gavel --from-literal "api-key=$token"
	kube --namespace "$flavour" apply --validate=strict --warnings-as-errors --kustomize "$repository/scripts/deploy/kubernetes/$flavour"
	# This takes the autoscaler finding the Deployment, the pods being admitted,
	# and the budget selecting them.
	await "$controllers" "the $flavour budget covered two pods" \
		kube --namespace "$flavour" wait poddisruptionbudget/gavel --for 'jsonpath={.status.expectedPods}=2' --timeout 10s
	selector=$(field service .spec.selector | tr -d '{}"' | tr : =)
	[[ $(kube --namespace "$flavour" get pods --selector "$selector" --output name | wc -l) == 2 ]] ||
		fail "the $flavour Service does not select two pods"
done

container='.spec.template.spec.containers[0]'
key_variable=$(field deployment "$container.env[?(@.valueFrom.secretKeyRef.key=='api-key')].name")
start_gavel gavel "$key_variable=$token" "$gavel" serve "$tiny_model" --addr 127.0.0.1:0 --device cpu --precision fp32
for probe in livenessProbe readinessProbe; do
	[[ $(status_of "$url$(field deployment "$container.$probe.httpGet.path")") == 200 ]] || fail "the $probe does not pass without the key"
done
[[ $(status_of "$url/v1/models") == 403 && $(status_of --oauth2-bearer "$token" "$url/v1/models") == 200 ]] ||
	fail "$key_variable does not set the key"
metric=$(field horizontalpodautoscaler '.spec.metrics[0].pods.metric.name')
curl --silent --noproxy '*' --output metrics "$url$(field deployment '.spec.template.metadata.annotations.prometheus\.io/path')"
grep -q "^$metric{" metrics || fail "an idle server does not report $metric"
stop_gavel "$pid"
echo "ok: both flavours were admitted, and the probes, the key and $metric are the server's."
