-- The text under a key of a JSON object, however the key is spelt. What is no object has no such key.
select
    coalesce(
        {% for pointer in cell.pointers %}
        json_extract_string(
            case when contains({{ cell.sql }}, '{') then {{ cell.sql }} end, {{ pointer | literal }}
        ){{ "," if not loop.last }}
        {% endfor %}
    )
