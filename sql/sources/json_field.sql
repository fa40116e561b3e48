-- The text under a key of a JSON object, however the key is spelt.
select
    coalesce(
        {% for pointer in cell.pointers %}
        json_extract_string(nullif({{ cell.sql }}, ''), {{ pointer | literal }}){{ "," if not loop.last }}
        {% endfor %}
    )
