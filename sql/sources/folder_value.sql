-- An expression for the value that a row's key=value folder gives it.
select
    nullif(
        url_decode(regexp_extract(
            abreport_file, {{ ("^.*[/\\\\]\\Q" ~ key ~ "\\E=([^/\\\\]*)[/\\\\]") | literal }}, 1
        )),
        '__HIVE_DEFAULT_PARTITION__'
    )
