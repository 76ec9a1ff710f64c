<?xml version="1.0" encoding="UTF-8"?>
<routes>
    <vType id="bus" vClass="bus"/>
    <vType id="bicycle" vClass="bicycle"/>
    <flow id="eastbound" from="west-signal" to="ring0-east" end="600" period="exp(0.08)" departLane="best" departSpeed="max"/>
    <flow id="westbound" from="east-ring0" to="signal-west" end="600" period="exp(0.08)" departSpeed="max"/>
    <flow id="left" from="west-signal" to="signal-north1" end="600" period="exp(0.02)" departLane="best" departSpeed="max"/>
    <flow id="across" from="south1-signal" to="signal-north1" end="600" period="exp(0.04)" departSpeed="max"/>
    <flow id="market" from="north2-market" to="market-south2" end="600" period="exp(0.03)" departSpeed="max"/>
    <flow id="to-market" from="south2-market" to="signal-south1" end="600" period="exp(0.03)" departSpeed="max"/>
    <flow id="round" from="south3-ring3" to="ring1-north3" end="600" period="exp(0.04)" departSpeed="max"/>
    <flow id="bus" type="bus" from="west-signal" to="ring3-south3" end="600" period="150"/>
    <flow id="bicycle" type="bicycle" from="north1-signal" to="signal-south1" end="600" period="75"/>
    <personFlow id="walker" end="480" period="20" departPos="175">
        <walk from="west-signal" to="market-signal" arrivalPos="160"/>
    </personFlow>
</routes>
