"""Who is asking. A script sends the token each time; a browser trades it once for a signed cookie."""

import getpass
import hashlib
import hmac
import re
from datetime import timedelta
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from itsdangerous import BadData, URLSafeSerializer
from pydantic import StringConstraints

from dq_assets.ledger.workspace import Workspace
from dq_assets.settings import Settings
from dq_assets.web.pages import CHALLENGE, render

PATH = "/sign-in"
COOKIE = "dq_session"
SESSION_LASTS = timedelta(days=14)
OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60, pattern=r"^[^\p{Cc}]*$")]


def has_bearer_token(request: Request, settings: Settings) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and _is_token(given, settings)


def visitor(request: Request, workspace: Workspace) -> str | None:
    """The name in a cookie that we signed, with today's token, and that has not run out."""
    try:
        name, ends = _signer(workspace.settings).loads(request.cookies.get(COOKIE, ""))
    except BadData:
        return None
    return str(name) if workspace.now().timestamp() < ends else None


def actor(request: Request) -> str:
    """For the timeline. The suffix keeps a chosen name from passing for the monitor's or a service's."""
    try:
        return f"{getattr(request.state, 'visitor', None) or getpass.getuser()} (web)"
    except (KeyError, OSError):
        return "the web app"


def way_back(request: Request) -> str:
    query = request.scope["query_string"].decode("latin-1")
    return f"{quote(request.scope['path'])}?{query}".removesuffix("?") if request.method == "GET" else "/"


def form(request: Request, back: str, name: str = "", problem: str = "") -> Response:
    page = render(request, "signin.html", status_code=401, back=back, name=name, problem=problem)
    page.headers.update(CHALLENGE)
    return page


def router(workspace: Workspace) -> APIRouter:
    routes, settings = APIRouter(include_in_schema=False), workspace.settings

    @routes.get(PATH)
    def go_home() -> Response:
        return RedirectResponse("/", 303)

    @routes.post(PATH)
    def sign_in(
        request: Request,
        name: Annotated[Name, Form()],
        token: Annotated[str, Form()],
        back: Annotated[str, Form()] = "",
    ) -> Response:
        if not _is_token(token, settings):
            return form(request, back, name, "That is not the token.")
        session = _signer(settings).dumps([name, int((workspace.now() + SESSION_LASTS).timestamp())])
        response = RedirectResponse(back if OWN_PAGE.fullmatch(back) else "/", 303)
        # Lax, so that a link in a ticket opens signed in.
        response.set_cookie(
            COOKIE,
            session,
            max_age=int(SESSION_LASTS.total_seconds()),
            httponly=True,
            samesite="lax",
            secure=request.headers.get("origin", "").startswith("https://"),
        )
        return response

    @routes.post("/sign-out")
    def sign_out() -> Response:
        response = RedirectResponse("/", 303)
        response.delete_cookie(COOKIE)
        return response

    return routes


def _is_token(given: str, settings: Settings) -> bool:
    token = settings.api_token.get_secret_value()
    return bool(token) and hmac.compare_digest(given.strip().encode(errors="replace"), token.encode())


def _signer(settings: Settings) -> URLSafeSerializer:
    options = {"digest_method": hashlib.sha256, "key_derivation": "hmac"}
    return URLSafeSerializer(settings.api_token.get_secret_value(), salt="session", signer_kwargs=options)
