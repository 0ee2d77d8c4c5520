"""The content of each section of the page.

Each module has one function that takes the evidence and returns plain data, for the template of the
same name in `templates/sections/`. It returns nothing if there is nothing to show, and the section
is then left out. No markup is made here.
"""
