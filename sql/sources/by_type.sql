-- An expression that converts a typed value for its use. `form.name` picks the conversion.
select
    {% if form.name == "text" %}
    cast({{ text }} as varchar)
    {% elif form.name == "text_of_number" %}
    regexp_replace(nullif(cast({{ text }} as varchar), 'nan'), '\.0+$', '')
    {% elif form.name == "text_of_bytes" %}
    case
        when octet_length({{ text }}) = 16 then cast(cast({{ text }} as uuid) as varchar)
        else cast({{ text }} as varchar)
    end
    {% elif form.name == "id" %}
    {# A UUID is the same in either letter case. The first two tests spare most ids the regular expression. #}
    case
        when strlen({{ text }}) not in (32, 36) then nullif({{ text }}, '')
        when {{ text }} = lower({{ text }}) then {{ text }}
        when regexp_full_match(lower({{ text }}), '[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}') then lower({{ text }})
        else {{ text }}
    end
    {% elif form.name == "currency" %}
    nullif(upper(trim(cast({{ text }} as varchar))), '')
    {% elif form.name == "utc" %}
    make_timestamptz(epoch_us({{ text }}))
    {% elif form.name == "microseconds" %}
    cast({{ text }} as timestamptz)
    {% elif form.name == "caseless" %}
    ({{ text }} collate nocase)
    {% elif form.name == "filled" %}
    coalesce({{ text }}, '')
    {% elif form.name == "flag" %}
    ({{ text }} != 0)
    {% elif form.name == "number" %}
    cast({{ text }} as integer)
    {% elif form.name == "without_nan" %}
    nullif({{ text }}, cast('nan' as double))
    {% else %}
    case
        {% if form.name == "finite" %}
        when isfinite({{ text }}) then {{ text }}
        {% elif form.name == "count" %}
        when {{ text }} >= 0 and {{ text }} % 1 = 0 then cast({{ text }} as bigint)
        {% else %}
        when abs({{ text }}) < {{ form.largest }} and {{ text }} % 1 = 0 then cast({{ text }} as bigint)
        {% endif %}
        when not isnan({{ text }}) then error(replace({{ form.fault | literal }}, '{}', cast({{ text }} as varchar)))
    end
    {% endif %}
