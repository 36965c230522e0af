from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.db.models.functions import Lower


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        # Phone keyboards capitalise the first letter.
        return self.get(username__iexact=username)


class User(AbstractBaseUser):
    """What a user may do comes from their memberships of campaigns."""

    username = models.CharField(max_length=150, unique=True, validators=[UnicodeUsernameValidator()])
    is_active = models.BooleanField(default=True)
    can_create_campaigns = models.BooleanField(default=False)

    USERNAME_FIELD = "username"
    objects = UserManager()

    class Meta:
        constraints = (models.UniqueConstraint(Lower("username"), name="username_unique_in_any_case"),)


class SignInAttempt(models.Model):
    """Kept until the right password is given. The name is digested, as people type passwords into that box."""

    name_digest = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return self.at.isoformat()
