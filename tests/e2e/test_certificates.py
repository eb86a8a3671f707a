"""tfsnag trusts the certificates of AWS_CA_BUNDLE, as behind a proxy that inspects TLS."""

import ssl
from threading import Thread

from harness import Moto, run
from refusing_proxy import Proxy


def test_a_private_authority_is_trusted_only_through_the_bundle(tfsnag, moto, tmp_path):
    new = "openssl req -x509 -newkey rsa:2048 -nodes -days 1"
    run(*f"{new} -subj /CN=authority -keyout ca.key -out ca.pem".split(), cwd=tmp_path)
    signed = (
        f"{new} -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key "
        "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    )
    run(*signed.split(), cwd=tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")

    ec2 = moto.client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.9.0.0/16")["Vpc"]["VpcId"]
    subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.9.0.0/24")["Subnet"]["SubnetId"]
    with Proxy(moto) as proxy:
        proxy.socket = tls.wrap_socket(proxy.socket, server_side=True)
        Thread(target=proxy.serve_forever, daemon=True).start()
        env = Moto(f"https://127.0.0.1:{proxy.server_port}").env
        refused = run(tfsnag, "why", subnet, cwd=tmp_path, env=env, codes=(2,))
        trusted = run(tfsnag, "why", subnet, cwd=tmp_path, env=env | {"AWS_CA_BUNDLE": "ca.pem"})
        proxy.shutdown()
    assert "certificate" in refused.stdout
    assert f"{subnet}: clear" in trusted.stdout
