-- As text, the value under a key in a list of keys and values, such as GA4's event_params.
-- GA4 gives a value a field for each type, of which it fills one.
select
    list_transform(
        list_filter(
            {% if cell.is_json %}
            json_transform(
                case when starts_with({{ cell.sql }}, '[') then {{ cell.sql }} end,
                '[{"key": "varchar", "value": "json"}]'
            ),
            {% else %}
            {{ cell.sql }},
            {% endif %}
            lambda pair: pair['key'] in ({{ cell.spellings | literal }})
        ),
        lambda pair: coalesce(
            {% if cell.is_json %}
            {% for kind in ("string", "int", "double", "float") %}
            json_extract_string(pair['value'], '/{{ kind }}_value'),
            {% endfor %}
            case when json_type(pair['value']) != 'OBJECT' then json_extract_string(pair['value'], '$') end
            {% else %}
            {% for holder in cell.holders %}
            cast(pair['value'][{{ holder | literal }}] as varchar){{ "," if not loop.last }}
            {% else %}
            cast(pair['value'] as varchar)
            {% endfor %}
            {% endif %}
        )
    )[1]
