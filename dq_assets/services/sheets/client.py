"""Reads a Google Sheet into grids, with a service account that can only read."""

import json
from typing import Any

import gspread
import requests
from google.auth.exceptions import GoogleAuthError, RefreshError
from google.oauth2.service_account import Credentials
from gspread.utils import absolute_range_name, extract_id_from_url
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential

from dq_assets.model.errors import DqError
from dq_assets.model.paths import local_path
from dq_assets.rules.grid import Grid, Workbook, cell_text, choose_tabs
from dq_assets.settings import Settings

GOOGLE_URL = "https://sheets.googleapis.com"
READ_ONLY = ["https://www.googleapis.com/auth/spreadsheets.readonly"]
# Formatted numbers are rounded and follow the sheet's locale. Unformatted dates are day counts.
EXACT_VALUES = {"valueRenderOption": "UNFORMATTED_VALUE", "dateTimeRenderOption": "FORMATTED_STRING"}


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, gspread.exceptions.APIError):
        return error.response.status_code >= 500
    return isinstance(error, requests.RequestException)


class Client(gspread.HTTPClient):
    """gspread has no setting for the address, and its own retrying client never gives up."""

    address = GOOGLE_URL

    @retry(retry=retry_if_exception(_may_pass), stop=stop_after_attempt(3), wait=wait_exponential(0.3), reraise=True)
    def request(self, method: str, endpoint: str, *args: Any, **kwargs: Any) -> requests.Response:
        return super().request(method, endpoint.replace(GOOGLE_URL, self.address, 1), *args, **kwargs)


def read_google_sheet(settings: Settings) -> Workbook:
    try:
        key = extract_id_from_url(settings.rules)
    except gspread.exceptions.NoValidUrlKeyFound:
        raise DqError("DQ_RULES is a URL, but not one like https://docs.google.com/spreadsheets/d/ID/edit.") from None
    credentials = _credentials(settings)
    client = Client(credentials)
    client.address = settings.google_url
    client.set_timeout(settings.http_timeout_seconds)

    def grid(title: str) -> Grid:
        values = client.values_get(key, absolute_range_name(title), params=dict(EXACT_VALUES)).get("values", [])
        return Grid(f"Tab {title}", [[cell_text(cell) for cell in row] for row in values])

    try:
        titles = [tab["properties"]["title"] for tab in client.fetch_sheet_metadata(key)["sheets"]]
        rules, *others = choose_tabs(titles, settings.rules_tab)
        return Workbook(grid(rules), *(grid(title) if title else None for title in others))
    except gspread.exceptions.APIError as error:
        raise DqError(_refusal(error.response, credentials.service_account_email)) from None
    except RefreshError:
        raise DqError("Google did not accept the key in DQ_GOOGLE_CREDENTIALS. It may have been revoked.") from None
    except (requests.RequestException, GoogleAuthError):
        raise DqError("Google Sheets could not be reached.") from None


def _credentials(settings: Settings) -> Any:
    settings.require("google_credentials")
    given = settings.google_credentials.get_secret_value()
    try:
        key = json.loads(given if given.startswith("{") else local_path(given).read_bytes())
        return Credentials.from_service_account_info(key, scopes=READ_ONLY)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, AttributeError):
        raise DqError("DQ_GOOGLE_CREDENTIALS must be a service account's JSON key, or the path of one.") from None


def _refusal(response: requests.Response, account: str) -> str:
    if response.status_code == 403 and any(sign in response.text for sign in ("SERVICE_DISABLED", "is disabled")):
        return f"Enable the Google Sheets API in the Google Cloud project of {account}."
    if response.status_code == 403:
        return f"The sheet is not shared with {account}: share it with that address as a viewer."
    if response.status_code == 404:
        return "Google has no sheet at the address in DQ_RULES."
    return f"Google Sheets answered HTTP {response.status_code}."
