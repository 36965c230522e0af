"""Accounts, and what is counted to keep guessers out of them."""

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.db.models.functions import Lower

from okulo.vault.sealed_columns import HasSealedColumns


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> User:
        # Phone keyboards capitalise the first letter.
        return self.get(username__iexact=username)


class User(AbstractBaseUser, HasSealedColumns):
    """Someone's account. What they may do comes from their memberships of campaigns."""

    username = models.CharField(max_length=150, unique=True, validators=[UnicodeUsernameValidator()])
    is_active = models.BooleanField(default=True)
    can_create_campaigns = models.BooleanField(default=False)
    sealed_totp = models.BinaryField(null=True)
    # A code works once, so that one read over a shoulder is of no use.
    last_totp_step = models.BigIntegerField(default=0)

    USERNAME_FIELD = "username"
    objects = UserManager()

    class Meta:
        constraints = (models.UniqueConstraint(Lower("username"), name="username_unique_in_any_case"),)

    @property
    def has_second_factor(self) -> bool:
        return self.sealed_totp is not None


class RecoveryCode(models.Model):
    """The digest of a code that stands in, once, for a lost authenticator app."""

    user = models.ForeignKey(User, models.CASCADE, related_name="recovery_codes")
    digest = models.CharField(max_length=64)

    def __str__(self) -> str:
        return str(self.user)


class Attempt(models.Model):
    """One try at something throttled. Its subject is digested, as people type passwords into the username box."""

    digest = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return self.at.isoformat()


class RefusalCount(models.Model):
    """How many refusals of one kind, to one caller, the audit log has taken on one day."""

    digest = models.CharField(max_length=64, primary_key=True)
    day = models.DateField()
    recorded = models.PositiveSmallIntegerField(default=0)

    def __str__(self) -> str:
        return self.day.isoformat()
