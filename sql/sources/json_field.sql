-- An expression for the text under any spelling of a key of a JSON object. It is null for text that is no object.
select
    coalesce(
        {% for pointer in cell.pointers %}
        json_extract_string(
            case when contains({{ cell.sql }}, '{') then {{ cell.sql }} end, {{ pointer | literal }}
        ){{ "," if not loop.last }}
        {% endfor %}
    )
