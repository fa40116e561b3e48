-- A cell as a date or time in one of the given formats. Null where it does not fit.
{% set formats = form.formats %}
{% set written = "cast(" ~ text ~ " as varchar)" %}
select
    {% if formats.utc or formats.offset %}
    coalesce(
        {% if formats.utc %}
        make_timestamptz(epoch_us(try_strptime({{ written }}, [{{ formats.utc | literal }}]))),
        {% endif %}
        {% if formats.offset %}
        cast(try_strptime({{ written }}, [{{ formats.offset | literal }}]) as timestamptz),
        {% endif %}
        {% if formats.local %}
        timezone(
            {{ form.zone | literal }},
            cast(try_strptime({{ written }}, [{{ formats.local | literal }}]) as timestamp)
        ),
        {% endif %}
        null
    )
    {% else %}
    cast(try_strptime({{ written }}, [{{ formats.local | literal }}]) as {{ formats.type | lower }})
    {% endif %}
