#include "mview/query_settings.h"

#include "pg/settings.h"

namespace restock {

namespace {

constexpr std::array query_settings{"TimeZone",
                                    "timezone_abbreviations",
                                    "DateStyle",
                                    "IntervalStyle",
                                    "extra_float_digits",
                                    "bytea_output",
                                    "xmlbinary",
                                    "search_path",
                                    "lc_monetary",
                                    "lc_numeric",
                                    "lc_time"};

void set_if_different(const char *name, const char *value)
{
    if (strcmp(GetConfigOption(name, false, false), value) != 0)
        set_for_now(name, value);
}

} // namespace

const char *current_query_setting(const char *name)
{
    const char *value = GetConfigOption(name, false, false);
    if (strcmp(name, "search_path") != 0)
        return pstrdup(value);
    // Unless it is named, the temporary schema of whoever refreshes would come first.
    return value[0] == '\0' ? "pg_temp" : psprintf("%s, pg_temp", value);
}

ArrayType *current_query_settings(bool with_locale)
{
    ArrayType *settings = nullptr;
    for (const char *name : query_settings)
        if (with_locale || !std::string_view(name).starts_with("lc_"))
            settings = GUCArrayAdd(settings, name, current_query_setting(name));
    return settings;
}

void apply_query_settings(ArrayType *settings)
{
    for_each_query_setting(settings, set_if_different);
    set_if_different("row_security", "on");
}

} // namespace restock
