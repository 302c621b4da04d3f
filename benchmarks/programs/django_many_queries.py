"""A view makes one query for each book's author.

{"bound": ["cpu"], "names": "author_names", "command": ["django_many_queries.py", "runserver", "127.0.0.1:{port}", "--noreload"], "load": ["/books"]}
"""
import sys

import django
from django.conf import settings

database = {"ENGINE": "django.db.backends.sqlite3", "NAME": "books.db"}
settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="x", DATABASES={"default": database})
django.setup()
from django.core.management import execute_from_command_line
from django.db import connection, models
from django.http import JsonResponse
from django.urls import path


class Author(models.Model):
    name = models.TextField()

    class Meta:
        app_label = "shop"


class Book(models.Model):
    author = models.ForeignKey(Author, models.CASCADE)

    class Meta:
        app_label = "shop"


def author_names(books):
    return [book.author.name for book in books]


def book_list(request):
    return JsonResponse({"authors": author_names(Book.objects.all())})


urlpatterns = [path("books", book_list)]
if not connection.introspection.table_names():
    with connection.schema_editor() as editor:
        editor.create_model(Author)
        editor.create_model(Book)
    Book.objects.bulk_create(Book(author=a) for a in Author.objects.bulk_create(Author() for _ in range(300)))
execute_from_command_line(sys.argv)
