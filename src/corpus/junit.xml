<?xml version="1.0" encoding="UTF-8"?>
{#- The schema of Jenkins' xUnit plugin, junit-10.xsd, allows `skipped` on each suite but not on this element. #}
<testsuites name="offrepro corpus" tests="{{ counts.tests }}" failures="{{ counts.failures }}" errors="{{ counts.errors }}">
{%- for suite in suites %}
    <testsuite name="{{ suite.name }}" tests="{{ suite.counts.tests }}" skipped="{{ suite.counts.skipped }}" errors="{{ suite.counts.errors }}" failures="{{ suite.counts.failures }}">
    {%- for case in suite.cases %}
        <testcase name="{{ case.name }}" classname="{{ case.toolchain }}" time="{{ case.seconds }}">
        {%- if case.verdict != "success" %}
            <{{ case.verdict }} message="{{ case.message }}" type="{{ case.status }}">{{ case.output }}</{{ case.verdict }}>
        {%- endif %}
            <system-out>{{ case.message }}</system-out>
        </testcase>
    {%- endfor %}
    </testsuite>
{%- endfor %}
</testsuites>
