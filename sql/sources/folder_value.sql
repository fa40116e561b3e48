-- The value that a row's folder, named key=value, gives it.
select
    nullif(
        url_decode(regexp_extract(
            abreport_file, {{ ("^.*[/\\\\]\\Q" ~ key ~ "\\E=([^/\\\\]*)[/\\\\]") | literal }}, 1
        )),
        '__HIVE_DEFAULT_PARTITION__'
    )
