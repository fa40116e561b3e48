-- A number as a time from 1973 to 2100, whose size tells its unit. Null where it does not fit.
-- It counts seconds to nanoseconds since 1970, or a spreadsheet's or Julian days, or has the digits of 20260301.
{% set number = "try_cast(" ~ text ~ " as double)" %}
select
    {% if form.name in ("epoch", "local_epoch") %}
    make_timestamp{{ "tz" if form.name == "epoch" }}(
        case
            when {{ number }} between 1e8 and 4.1e9 then cast({{ number }} * 1e6 as bigint)
            when {{ number }} between 1e11 and 4.1e12 then cast({{ number }} * 1e3 as bigint)
            when {{ number }} between 1e14 and 4.1e15 then cast({{ number }} as bigint)
            when {{ number }} between 1e17 and 4.1e18 then cast({{ text }} as bigint) // 1000
        end
    )
    {% elif form.name == "digits" %}
    case
        when {{ number }} between 19730101 and 21000101
            then cast(try_strptime(cast(cast({{ text }} as bigint) as varchar), '%Y%m%d') as date)
    end
    {% elif form.name == "serial_day" %}
    case
        when {{ number }} between 26665 and 73051 and {{ number }} % 1 = 0
            then date '1899-12-30' + cast({{ text }} as integer)
    end
    {% elif form.name == "julian" %}
    case
        when {{ number }} between 2441683.5 and 2488069.5
            then make_timestamp(cast(round(({{ number }} - 2440587.5) * 86400000) as bigint) * 1000)
    end
    {% else %}
    case
        when try_cast(replace(cast({{ text }} as varchar), ',', '.') as double) between 26665 and 73051
            then
                timestamp '1899-12-30'
                + to_seconds(round(cast(replace(cast({{ text }} as varchar), ',', '.') as double) * 86400))
    end
    {% endif %}
