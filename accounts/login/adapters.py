"""How allauth behaves here."""

from typing import Any, NoReturn

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from allauth.socialaccount.providers.base import AuthProcess
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import render

from accounts.identity import hold_account
from accounts.invitations import is_invited
from accounts.links import absolute_url
from accounts.mail import queue_mail
from accounts.models import User
from core import encryption
from core.errors import ConflictError
from core.text import clean_text

SELF_EVIDENT_MESSAGES = {
    "account/messages/logged_in.txt",
    "account/messages/logged_out.txt",
    "mfa/messages/recovery_codes_generated.txt",
}


class AccountAdapter(DefaultAccountAdapter):
    error_messages = DefaultAccountAdapter.error_messages | {
        "email_password_mismatch": "The address or the password is not right.",
        "too_many_login_attempts": "Too many failed attempts. Try again in a few minutes.",
    }

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        queue_mail(email, template_prefix, context)

    def send_password_reset_mail(self, user: User, email: str, context: dict[str, Any]) -> None:
        link = absolute_url("account_reset_password_from_key", context["uid"], context["key"])
        context = {"account": user, "link": link, "link_label": "Choose a password"}
        queue_mail(user.email, "accounts/mail/password_reset", context)

    @transaction.atomic
    def set_password(self, user: User, password: str) -> None:
        # A change that was under way during a reset must not undo the reset.
        hold_account(user)
        user.set_password(password)
        user.save(update_fields=["password"])

    def add_message(
        self, request: HttpRequest, level: int, template: str = "", *args: Any, **kwargs: Any
    ) -> None:
        if template not in SELF_EVIDENT_MESSAGES:
            super().add_message(request, level, template, *args, **kwargs)


class MFAAdapter(DefaultMFAAdapter):
    def encrypt(self, text: str) -> str:
        return encryption.encrypt({"secret": text})

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return encryption.decrypt(encrypted_text)["secret"]
        except encryption.UndecryptableError:
            raise ConflictError(
                "Your two-factor codes cannot be checked, because this installation's secret key "
                "has changed. Ask whoever runs it to restore the key, or to turn off your "
                "two-factor sign-in."
            ) from None


class SocialAccountAdapter(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        """A new link joins a confirmed account, by its holder's wish or by a proven address."""
        if sociallogin.account.pk:
            return
        if sociallogin.state.get("process") == AuthProcess.CONNECT:
            if not (isinstance(request.user, User) and request.user.has_confirmed_address):
                _refuse(request, "Confirm your address in your personal settings first.")
            return
        email = sociallogin.user.email
        if not email or not any(address.verified for address in sociallogin.email_addresses):
            _refuse(request, "Your sign-in provider did not vouch for an email address.")
        if account := User.objects.filter(email=email).first():
            if not account.has_confirmed_address:
                advice = "Reset its password to confirm it, then try again."
                _refuse(request, f"{email} has an account that nobody has confirmed. {advice}")
        elif not self.is_open_for_signup(request, sociallogin):
            _refuse(request, f"{email} has no account here. Ask an admin to invite you.")

    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        return bool(settings.TRACEJURY_OPEN_SIGNUP or is_invited(sociallogin.user.email))

    def populate_user(
        self, request: HttpRequest, sociallogin: SocialLogin, data: dict[str, Any]
    ) -> User:
        user: User = super().populate_user(request, sociallogin, data)
        user.name = clean_text(data.get("name") or "")[:150]
        return user


def _refuse(request: HttpRequest, reason: str) -> NoReturn:
    page = render(
        request, "socialaccount/authentication_error.html", {"reason": reason}, status=403
    )
    raise ImmediateHttpResponse(page)
