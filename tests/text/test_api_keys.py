"""A key reaches the host that it was meant for, and nothing else."""

import logging
import os
import pickle
import traceback
from urllib.parse import quote

import openai
import pytest

from fsqs.errors import FsqsError, UnavailableError
from fsqs_text.encoders.api import ApiEncoder
from fsqs_text.encoders.api.endpoint import Endpoint
from fsqs_text.encoders.api.keys import Key, choose_key
from tests.embedding_server import EmbeddingServer, Reply, error, last_vector

OPENAI_KEY = "sk-made-up-for-openai-0123456789"
OTHER_KEY = "zq7Lm2/Xv9Rt4+Bn6Kd1Wp8Hs3"


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "private-admin")
    monkeypatch.setenv("OPENAI_ORG_ID", "private-org")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "private-project")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private-team\nUser-Agent: private-agent")
    monkeypatch.setenv("OTHER_KEY", OTHER_KEY)


@pytest.fixture
def server():
    with EmbeddingServer() as server:
        yield server


def send(url, **settings):
    return list(ApiEncoder("m", url, retries=1, backoff=0, **settings).encode(["a text"]))


def everything_in(exception):
    """The text of an exception and of all in its chain, even those that a traceback hides."""
    if exception is None:
        return ""
    own = repr(exception) + "".join(traceback.format_exception_only(exception))
    return own + everything_in(exception.__cause__) + everything_in(exception.__context__)


@pytest.mark.parametrize("url", [None, "https://api.openai.com/v1", "HTTPS://API.OPENAI.COM:443/v1/"])
def test_openai_gets_its_key(url):
    assert choose_key(Endpoint.resolve(url), None) == Key("OPENAI_API_KEY", OPENAI_KEY)


@pytest.mark.parametrize(
    "url",
    [
        "http://api.openai.com/v1",
        "https://api.openai.com:8443/v1",
        "https://api.openai.com.example.test/v1",
        "https://example.test/api.openai.com",
    ],
)
def test_a_lookalike_gets_no_key(url):
    assert choose_key(Endpoint.resolve(url), None) is None


def test_openai_gets_its_headers(monkeypatch):
    http = pytest.importorskip("httpx2")
    seen = []

    def answer(request):
        seen.append(request)
        return http.Response(200, json={"data": [{"index": 0, "embedding": [1, 2]}]})

    def in_process(**options):
        return http.Client(**{**options, "trust_env": False}, transport=http.MockTransport(answer))

    monkeypatch.setattr(openai, "DefaultHttpxClient", in_process)
    assert send(None)[0].vectors.tolist() == [[1, 2]]
    assert seen[0].url == "https://api.openai.com/v1/embeddings"
    assert seen[0].headers["authorization"] == f"Bearer {OPENAI_KEY}"
    assert seen[0].headers["openai-organization"] == "private-org"
    assert seen[0].headers["x-team"] == "private-team"


@pytest.mark.parametrize("variable", [None, "OTHER_KEY"])
def test_another_host_gets_only_the_key_named_for_it(server, monkeypatch, variable):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", os.environ["OPENAI_CUSTOM_HEADERS"] + "\nAuthorization: private")
    send(server.url, api_key_env=variable)
    headers = server.requests[0].headers
    assert headers.get("authorization") == (f"Bearer {OTHER_KEY}" if variable else None)
    assert "private" not in str(headers)


def test_an_endpoint_from_the_environment_gets_no_key(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert ApiEncoder("m").portable().base_url == server.url
    send(None)
    assert "authorization" not in server.requests[0].headers


@pytest.mark.parametrize("status", [301, 307, 308])
def test_a_redirect_is_not_followed(server, status):
    with EmbeddingServer() as elsewhere:
        server.fault = error(status, headers={"Location": f"{elsewhere.url}/embeddings?token=hidden"})
        with pytest.raises(FsqsError, match=f"redirected.*{elsewhere.url}/embeddings\\)"):
            send(server.url, api_key_env="OTHER_KEY")
        assert elsewhere.requests == []


def test_a_key_in_a_redirect_is_not_shown(server):
    server.fault = error(307, headers={"Location": f"/{OTHER_KEY}"})
    with pytest.raises(FsqsError, match=r"redirected.*\[key\]"):
        send(server.url, api_key_env="OTHER_KEY")


def test_loopback_is_not_reached_through_a_proxy(server, monkeypatch):
    with EmbeddingServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        send(server.url, api_key_env="OTHER_KEY")
        assert proxy.requests == []


def test_a_broken_proxy_setting_is_explained_unseen(server, monkeypatch):
    monkeypatch.setenv("https_proxy", f"gopher://me:hunter2@{Endpoint.resolve(server.url).address}")
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(UnavailableError, match="HTTPS_PROXY") as caught:
        send(server.url.replace("http:", "https:"))
    assert "hunter2" not in everything_in(caught.value)


def test_a_missing_key_matters_only_when_there_is_something_to_send(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(UnavailableError, match="Set the environment variable OPENAI_API_KEY"):
        choose_key(Endpoint.resolve(None), None)
    encoder = ApiEncoder("m", server.url, "UNSET_KEY")
    assert encoder.portable().fingerprint() and encoder.describe_work(["a"])
    assert list(encoder.encode([])) == []
    with pytest.raises(UnavailableError, match="UNSET_KEY"):
        list(encoder.encode(["a"]))
    assert server.requests == []


def test_a_server_that_wants_a_key_is_unavailable_without_one(server):
    server.key = OTHER_KEY
    with pytest.raises(UnavailableError, match="needs a key.*--api-key-env"):
        send(server.url)
    assert send(server.url, api_key_env="OTHER_KEY")


def test_a_key_is_trimmed_but_a_broken_one_is_refused(server, monkeypatch):
    server.key = OTHER_KEY
    monkeypatch.setenv("OTHER_KEY", f" {OTHER_KEY}\r\n")
    assert send(server.url, api_key_env="OTHER_KEY")
    monkeypatch.setenv("OTHER_KEY", f"{OTHER_KEY}\nmore")
    with pytest.raises(FsqsError, match="the key alone") as caught:
        send(server.url, api_key_env="OTHER_KEY")
    assert OTHER_KEY not in everything_in(caught.value)


@pytest.mark.parametrize(
    "fault",
    [
        "echoes_key",
        error(403, f"{OTHER_KEY[:12]}... may not"),
        error(401, f"Incorrect API key provided: {OTHER_KEY[:6]}******{OTHER_KEY[-4:]}."),
        error(400, "x " * 145 + OTHER_KEY),
        error(503, f"No backend for {quote(OTHER_KEY, safe='')}"),
        error(429, OTHER_KEY, headers={"Retry-After": "9999"}),
        last_vector(OTHER_KEY),
        lambda request, reply: Reply(200, f"<html>{request.headers}</html>"),
        lambda request, reply: Reply(200, {"error": {"message": OTHER_KEY}}),
    ],
)
def test_an_echoed_key_reaches_no_message_or_log(server, caplog, fault):
    caplog.set_level(logging.DEBUG)
    server.fault = fault
    with pytest.raises(FsqsError) as caught:
        send(server.url, api_key_env="OTHER_KEY")
    shown = everything_in(caught.value) + caplog.text
    assert OTHER_KEY[:6] not in shown
    assert OTHER_KEY[-4:] not in shown


def test_a_short_key_is_scrubbed_without_garbling_the_rest():
    assert Key("K", "x").scrub("maximum for 'x'") == "maximum for '[key]'"


def test_a_used_encoder_holds_no_key(server):
    encoder = ApiEncoder("m", server.url, "OTHER_KEY")
    list(encoder.encode(["a"]))
    key = choose_key(Endpoint.resolve(server.url), "OTHER_KEY")
    assert OTHER_KEY not in repr([encoder, pickle.dumps(encoder.portable()), encoder.fingerprint(), key])


@pytest.mark.parametrize(
    "url",
    [
        "https://me:hunter2@example.test/v1",
        "https://me:123/hunter2@example.test/v1",
        "https://example.test/v1?key=hunter2",
        "https://example.test/v1#hunter2",
        "https://me:hunter2/v1",
        "hunter2",
    ],
)
def test_a_url_with_a_secret_is_refused_unseen(url, monkeypatch):
    with pytest.raises(FsqsError, match="base_url") as given:
        ApiEncoder("m", url)
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(FsqsError, match="OPENAI_BASE_URL") as inherited:
        ApiEncoder("m").fingerprint()
    assert "hunter2" not in everything_in(given.value) + everything_in(inherited.value)


@pytest.mark.parametrize("name", [OPENAI_KEY, "hf_" + "aBcDeFgH" * 4, "ab12" * 8, "AB12" * 8, "hunter2"])
def test_a_key_given_as_a_variable_is_refused_unseen(name, monkeypatch):
    monkeypatch.setenv("SHORT_KEY", "hunter2")
    with pytest.raises(FsqsError, match="not a key") as caught:
        ApiEncoder("m", api_key_env=name)
    assert name not in everything_in(caught.value)


@pytest.mark.parametrize("name", ["K", "my_key", "AZURE_OPENAI_EMBEDDINGS_KEY_2", "AZUREOPENAIEMBEDDINGSKEY"])
def test_ordinary_variable_names_are_accepted(name):
    assert ApiEncoder("m", api_key_env=name).api_key_env == name


@pytest.mark.parametrize(
    ("url", "variable", "warned"),
    [
        ("http://example.test/v1", "OTHER_KEY", True),
        ("http://127.0.0.1.example.test/v1", "OTHER_KEY", True),
        ("http://example.test/v1", None, False),
        ("https://example.test/v1", "OTHER_KEY", False),
        ("http://localhost/v1", "OTHER_KEY", False),
        ("http://[::1]/v1", "OTHER_KEY", False),
    ],
)
def test_a_key_in_plain_text_over_a_network_gets_a_warning(url, variable, warned, caplog):
    choose_key(Endpoint.resolve(url), variable)
    assert ("unencrypted" in caplog.text) == warned


def test_an_azure_deployment_gets_its_version_and_its_key(server):
    server.fault = lambda request, reply: Reply(200, {"data": [{"embedding": [1, 2]}]})
    path = "/openai/deployments/mine/embeddings?api-version=2024-10-21"
    encoder = ApiEncoder("m", server.url.removesuffix("/v1") + path, "OTHER_KEY").portable()
    assert next(encoder.encode(["a"])).vectors.tolist() == [[1, 2]]
    [request] = server.requests
    assert request.path == path
    assert request.headers["api-key"] == OTHER_KEY and "authorization" not in request.headers
    with pytest.raises(FsqsError, match="any query but api-version"):
        ApiEncoder("m", f"{server.url}?api-version=2024-10-21&key=hunter2")


def test_a_bare_azure_resource_means_its_v1_api():
    endpoint = Endpoint.resolve("https://mine.openai.azure.com/")
    assert (endpoint.url, endpoint.is_azure) == ("https://mine.openai.azure.com/openai/v1", True)
    assert choose_key(endpoint, None) is None
