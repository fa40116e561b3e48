"""Fetches an access token for the SMTP server, with the OAuth 2 client credentials grant."""

from functools import partial
from urllib.parse import urlsplit

from pipeline.config.delivery import CLIENT_SECRET_VARIABLE, OAuth
from pipeline.delivery.retries import Undeliverable, is_retryable, retry_after, with_deadline
from pipeline.report.rendering.escaping import one_line


def access_token(oauth: OAuth, secret: str, timeout: float) -> str:
    try:
        import requests
        from authlib.integrations.base_client import OAuthError
        from authlib.integrations.requests_client import OAuth2Session
    except ImportError:
        raise Undeliverable("mail.oauth needs a library. Install it: pip install 'abreport[oauth]'") from None

    service = f"The token service at {urlsplit(oauth.token_url).netloc}"

    def unless_busy(answer: requests.Response) -> requests.Response:
        if is_retryable(answer.status_code):
            wait = retry_after(answer.headers.get("Retry-After"))
            raise Undeliverable(f"{service} answered {answer.status_code}.", temporary=True, wait=wait)
        return answer

    try:
        with OAuth2Session(oauth.client_id, secret, "client_secret_post", scope=oauth.scope) as session:
            session.register_compliance_hook("access_token_response", unless_busy)
            # A redirect would carry the secret to an address that the config does not name.
            fetch = partial(session.fetch_token, oauth.token_url, timeout=timeout, allow_redirects=False)
            granted = with_deadline(timeout, partial(fetch, grant_type="client_credentials"))
        token = granted["access_token"]
    except OAuthError as refusal:
        raise Undeliverable(
            f"{service} refused the application: {one_line(str(refusal)).rstrip('.:')}. "
            f"Check mail.oauth, and that ${CLIENT_SECRET_VARIABLE} is right and has not expired."
        ) from None
    except requests.exceptions.SSLError:
        raise Undeliverable(
            f"{service} has no trusted certificate. Check mail.oauth.token_url, or set $REQUESTS_CA_BUNDLE."
        ) from None
    except (requests.Timeout, TimeoutError):
        raise Undeliverable(f"{service} timed out.", temporary=True) from None
    except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
        raise Undeliverable(f"{service} cannot be reached. Check mail.oauth.token_url.", temporary=True) from None
    except (requests.RequestException, ValueError, KeyError, TypeError):
        token = None
    if not (token and isinstance(token, str)):
        raise Undeliverable(f"{service} gave no token. Check mail.oauth.token_url.")
    return token
