<?xml version='1.0' encoding='utf-8'?>
<net version="1.20" junctionCornerDetail="5" limitTurnSpeed="5.50">

    <location netOffset="0.00,0.00" convBoundary="-200.00,-150.00,550.00,150.00" origBoundary="-200.00,-150.00,550.00,150.00" projParameter="!" />

    <edge id=":market_0" function="internal">
        <lane id=":market_0_0" index="0" disallow="pedestrian" speed="5.99" length="7.49" shape="198.40,10.40 198.18,7.95 197.50,6.20 196.38,5.15 194.80,4.80" />
    </edge>
    <edge id=":market_1" function="internal">
        <lane id=":market_1_0" index="0" disallow="pedestrian" speed="13.89" length="20.80" shape="198.40,10.40 198.40,-10.40" />
    </edge>
    <edge id=":market_2" function="internal">
        <lane id=":market_2_0" index="0" disallow="pedestrian" speed="8.31" length="15.39" shape="198.40,10.40 198.82,5.15 200.10,1.40 202.22,-0.85 205.20,-1.60" />
    </edge>
    <edge id=":market_3" function="internal">
        <lane id=":market_3_0" index="0" disallow="pedestrian" speed="6.92" length="10.35" shape="205.20,1.60 203.62,2.15 202.50,3.80 201.82,6.55 201.60,10.40" />
    </edge>
    <edge id=":market_4" function="internal">
        <lane id=":market_4_0" index="0" disallow="pedestrian" speed="13.89" length="10.40" shape="205.20,1.60 194.80,1.60" />
    </edge>
    <edge id=":market_5" function="internal">
        <lane id=":market_5_0" index="0" disallow="pedestrian" speed="8.31" length="3.53" shape="205.20,1.60 202.22,0.85 201.91,0.52" />
    </edge>
    <edge id=":market_12" function="internal">
        <lane id=":market_12_0" index="0" disallow="pedestrian" speed="8.31" length="11.87" shape="201.91,0.52 200.10,-1.40 198.82,-5.15 198.40,-10.40" />
    </edge>
    <edge id=":market_6" function="internal">
        <lane id=":market_6_0" index="0" disallow="pedestrian" speed="6.92" length="10.35" shape="201.60,-10.40 201.82,-6.55 202.50,-3.80 203.62,-2.15 205.20,-1.60" />
    </edge>
    <edge id=":market_7" function="internal">
        <lane id=":market_7_0" index="0" disallow="pedestrian" speed="13.89" length="20.80" shape="201.60,-10.40 201.60,10.40" />
    </edge>
    <edge id=":market_8" function="internal">
        <lane id=":market_8_0" index="0" disallow="pedestrian" speed="8.31" length="15.39" shape="201.60,-10.40 201.18,-5.15 199.90,-1.40 197.78,0.85 194.80,1.60" />
    </edge>
    <edge id=":market_9" function="internal">
        <lane id=":market_9_0" index="0" disallow="pedestrian" speed="5.99" length="7.49" shape="194.80,-4.80 196.38,-5.15 197.50,-6.20 198.18,-7.95 198.40,-10.40" />
    </edge>
    <edge id=":market_10" function="internal">
        <lane id=":market_10_0" index="0" disallow="pedestrian" speed="13.89" length="11.02" shape="194.80,-4.80 198.02,-4.30 200.17,-3.20 202.23,-2.10 205.20,-1.60" />
    </edge>
    <edge id=":market_11" function="internal">
        <lane id=":market_11_0" index="0" disallow="pedestrian" speed="8.31" length="2.86" shape="194.80,-1.60 197.58,-0.90" />
    </edge>
    <edge id=":market_13" function="internal">
        <lane id=":market_13_0" index="0" disallow="pedestrian" speed="8.31" length="12.53" shape="197.58,-0.90 197.78,-0.85 199.90,1.40 201.18,5.15 201.60,10.40" />
    </edge>
    <edge id=":north1_w0" function="walkingarea">
        <lane id=":north1_w0_0" index="0" allow="pedestrian" speed="2.78" length="8.40" width="2.00" shape="-3.20,150.00 -5.20,150.00 5.20,150.00 3.20,150.00" />
    </edge>
    <edge id=":ring0_0" function="internal">
        <lane id=":ring0_0_0" index="0" disallow="pedestrian" speed="7.28" length="8.98" width="4.50" shape="425.82,1.60 423.44,1.91 421.52,2.82 420.08,4.35 419.10,6.48" />
    </edge>
    <edge id=":ring0_1" function="internal">
        <lane id=":ring0_1_0" index="0" disallow="pedestrian" speed="7.40" length="8.98" shape="419.10,-6.48 420.08,-4.35 421.52,-2.82 423.44,-1.91 425.82,-1.60" />
    </edge>
    <edge id=":ring0_2" function="internal">
        <lane id=":ring0_2_0" index="0" disallow="pedestrian" speed="8.33" length="13.18" width="4.50" shape="419.10,-6.48 419.92,-3.11 420.19,0.00 419.92,3.11 419.10,6.48" />
    </edge>
    <edge id=":ring1_0" function="internal">
        <lane id=":ring1_0_0" index="0" disallow="pedestrian" speed="7.28" length="8.98" width="4.50" shape="398.40,25.82 398.09,23.44 397.18,21.52 395.65,20.08 393.52,19.10" />
    </edge>
    <edge id=":ring1_1" function="internal">
        <lane id=":ring1_1_0" index="0" disallow="pedestrian" speed="7.40" length="8.98" shape="406.48,19.10 404.35,20.08 402.82,21.52 401.91,23.44 401.60,25.82" />
    </edge>
    <edge id=":ring1_2" function="internal">
        <lane id=":ring1_2_0" index="0" disallow="pedestrian" speed="8.33" length="13.18" width="4.50" shape="406.48,19.10 403.11,19.92 400.00,20.19 396.89,19.92 393.52,19.10" />
    </edge>
    <edge id=":ring2_0" function="internal">
        <lane id=":ring2_0_0" index="0" disallow="pedestrian" speed="7.40" length="8.98" shape="380.90,6.48 379.92,4.35 378.48,2.82 376.56,1.91 374.18,1.60" />
    </edge>
    <edge id=":ring2_1" function="internal">
        <lane id=":ring2_1_0" index="0" disallow="pedestrian" speed="8.33" length="13.18" width="4.50" shape="380.90,6.48 380.08,3.11 379.81,-0.00 380.08,-3.11 380.90,-6.48" />
    </edge>
    <edge id=":ring2_2" function="internal">
        <lane id=":ring2_2_0" index="0" disallow="pedestrian" speed="7.28" length="8.98" width="4.50" shape="374.18,-1.60 376.56,-1.91 378.48,-2.82 379.92,-4.35 380.90,-6.48" />
    </edge>
    <edge id=":ring3_0" function="internal">
        <lane id=":ring3_0_0" index="0" disallow="pedestrian" speed="7.28" length="8.98" width="4.50" shape="401.60,-25.82 401.91,-23.44 402.82,-21.52 404.35,-20.08 406.48,-19.10" />
    </edge>
    <edge id=":ring3_1" function="internal">
        <lane id=":ring3_1_0" index="0" disallow="pedestrian" speed="7.40" length="8.98" shape="393.52,-19.10 395.65,-20.08 397.18,-21.52 398.09,-23.44 398.40,-25.82" />
    </edge>
    <edge id=":ring3_2" function="internal">
        <lane id=":ring3_2_0" index="0" disallow="pedestrian" speed="8.33" length="13.18" width="4.50" shape="393.52,-19.10 396.89,-19.92 400.00,-20.19 403.11,-19.92 406.48,-19.10" />
    </edge>
    <edge id=":signal_0" function="internal">
        <lane id=":signal_0_0" index="0" disallow="pedestrian" speed="6.51" length="4.75" shape="-1.60,10.40 -1.95,7.95 -3.00,6.20 -3.20,6.08" />
    </edge>
    <edge id=":signal_1" function="internal">
        <lane id=":signal_1_0" index="0" disallow="pedestrian" speed="13.89" length="20.80" shape="-1.60,10.40 -1.60,-10.40" />
    </edge>
    <edge id=":signal_2" function="internal">
        <lane id=":signal_2_0" index="0" disallow="pedestrian" speed="8.67" length="5.56" shape="-1.60,10.40 -1.05,5.15 -0.94,4.89" />
    </edge>
    <edge id=":signal_14" function="internal">
        <lane id=":signal_14_0" index="0" disallow="pedestrian" speed="6.51" length="4.28" shape="-3.20,6.08 -4.75,5.15 -7.20,4.80" />
    </edge>
    <edge id=":signal_15" function="internal">
        <lane id=":signal_15_0" index="0" disallow="pedestrian" speed="8.67" length="11.29" shape="-0.94,4.89 0.60,1.40 3.35,-0.85 7.20,-1.60" />
    </edge>
    <edge id=":signal_3" function="internal">
        <lane id=":signal_3_0" index="0" disallow="pedestrian" speed="6.51" length="4.75" shape="7.20,4.80 4.75,5.15 3.00,6.20 2.88,6.40" />
    </edge>
    <edge id=":signal_4" function="internal">
        <lane id=":signal_4_0" index="0" disallow="pedestrian" speed="13.89" length="14.40" shape="7.20,4.80 -7.20,4.80" />
        <lane id=":signal_4_1" index="1" disallow="pedestrian" speed="13.89" length="14.40" shape="7.20,1.60 -7.20,1.60" />
    </edge>
    <edge id=":signal_6" function="internal">
        <lane id=":signal_6_0" index="0" disallow="pedestrian" speed="8.67" length="3.71" shape="7.20,1.60 3.56,0.89" />
    </edge>
    <edge id=":signal_16" function="internal">
        <lane id=":signal_16_0" index="0" disallow="pedestrian" speed="6.51" length="4.28" shape="2.88,6.40 1.95,7.95 1.60,10.40" />
    </edge>
    <edge id=":signal_17" function="internal">
        <lane id=":signal_17_0" index="0" disallow="pedestrian" speed="8.67" length="13.14" shape="3.56,0.89 3.35,0.85 0.60,-1.40 -1.05,-5.15 -1.60,-10.40" />
    </edge>
    <edge id=":signal_7" function="internal">
        <lane id=":signal_7_0" index="0" disallow="pedestrian" speed="6.51" length="4.75" shape="1.60,-10.40 1.95,-7.95 3.00,-6.20 3.20,-6.08" />
    </edge>
    <edge id=":signal_8" function="internal">
        <lane id=":signal_8_0" index="0" disallow="pedestrian" speed="13.89" length="20.80" shape="1.60,-10.40 1.60,10.40" />
    </edge>
    <edge id=":signal_9" function="internal">
        <lane id=":signal_9_0" index="0" disallow="pedestrian" speed="8.67" length="5.56" shape="1.60,-10.40 1.05,-5.15 0.94,-4.89" />
    </edge>
    <edge id=":signal_18" function="internal">
        <lane id=":signal_18_0" index="0" disallow="pedestrian" speed="6.51" length="4.28" shape="3.20,-6.08 4.75,-5.15 7.20,-4.80" />
    </edge>
    <edge id=":signal_19" function="internal">
        <lane id=":signal_19_0" index="0" disallow="pedestrian" speed="8.67" length="11.29" shape="0.94,-4.89 -0.60,-1.40 -3.35,0.85 -7.20,1.60" />
    </edge>
    <edge id=":signal_10" function="internal">
        <lane id=":signal_10_0" index="0" disallow="pedestrian" speed="6.51" length="4.75" shape="-7.20,-4.80 -4.75,-5.15 -3.00,-6.20 -2.88,-6.40" />
    </edge>
    <edge id=":signal_11" function="internal">
        <lane id=":signal_11_0" index="0" disallow="pedestrian" speed="13.89" length="14.40" shape="-7.20,-4.80 7.20,-4.80" />
        <lane id=":signal_11_1" index="1" disallow="pedestrian" speed="13.89" length="14.40" shape="-7.20,-1.60 7.20,-1.60" />
    </edge>
    <edge id=":signal_13" function="internal">
        <lane id=":signal_13_0" index="0" disallow="pedestrian" speed="8.67" length="3.71" shape="-7.20,-1.60 -3.56,-0.89" />
    </edge>
    <edge id=":signal_20" function="internal">
        <lane id=":signal_20_0" index="0" disallow="pedestrian" speed="6.51" length="4.28" shape="-2.88,-6.40 -1.95,-7.95 -1.60,-10.40" />
    </edge>
    <edge id=":signal_21" function="internal">
        <lane id=":signal_21_0" index="0" disallow="pedestrian" speed="8.67" length="13.14" shape="-3.56,-0.89 -3.35,-0.85 -0.60,1.40 1.05,5.15 1.60,10.40" />
    </edge>
    <edge id=":signal_c0" function="crossing" crossingEdges="signal-north1 north1-signal">
        <lane id=":signal_c0_0" index="0" allow="pedestrian" speed="2.78" length="6.40" width="4.00" shape="3.20,8.40 -3.20,8.40" outlineShape="3.20,10.40 -3.20,10.40 -7.20,6.40 -7.20,8.40 -5.20,10.40 -3.20,10.40 -7.20,6.40 7.20,6.40 5.98,6.51 4.98,6.84 4.20,7.40 3.64,8.18 3.31,9.18" />
    </edge>
    <edge id=":signal_c1" function="crossing" crossingEdges="signal-market market-signal">
        <lane id=":signal_c1_0" index="0" allow="pedestrian" speed="2.78" length="12.80" width="4.00" shape="5.20,-6.40 5.20,6.40" outlineShape="7.20,-6.50 7.20,6.50 3.20,10.40 5.20,10.40 7.20,8.40 7.20,6.40 3.20,10.40 3.20,-10.40 3.31,-9.18 3.64,-8.18 4.20,-7.40 4.98,-6.84 5.98,-6.51" />
    </edge>
    <edge id=":signal_c2" function="crossing" crossingEdges="signal-south1 south1-signal">
        <lane id=":signal_c2_0" index="0" allow="pedestrian" speed="2.78" length="6.40" width="4.00" shape="-3.20,-8.40 3.20,-8.40" outlineShape="-3.20,-10.40 3.20,-10.40 7.20,-6.40 7.20,-8.40 5.20,-10.40 3.20,-10.40 7.20,-6.40 -7.20,-6.40 -5.98,-6.51 -4.98,-6.84 -4.20,-7.40 -3.64,-8.18 -3.31,-9.18" />
    </edge>
    <edge id=":signal_c3" function="crossing" crossingEdges="signal-west west-signal">
        <lane id=":signal_c3_0" index="0" allow="pedestrian" speed="2.78" length="12.80" width="4.00" shape="-5.20,6.40 -5.20,-6.40" outlineShape="-7.20,6.50 -7.20,-6.50 -3.20,-10.40 -5.20,-10.40 -7.20,-8.40 -7.20,-6.40 -3.20,-10.40 -3.20,10.40 -3.31,9.18 -3.64,8.18 -4.20,7.40 -4.98,6.84 -5.98,6.51" />
    </edge>
    <edge id=":signal_w0" function="walkingarea">
        <lane id=":signal_w0_0" index="0" allow="pedestrian" speed="2.78" length="3.30" width="4.00" shape="-7.20,6.40 -7.20,8.40 -5.20,10.40 -3.20,10.40 -3.31,9.18 -3.64,8.18 -4.20,7.40 -4.98,6.84 -5.98,6.51" />
    </edge>
    <edge id=":signal_w1" function="walkingarea">
        <lane id=":signal_w1_0" index="0" allow="pedestrian" speed="2.78" length="3.30" width="4.00" shape="3.20,10.40 5.20,10.40 7.20,8.40 7.20,6.40 5.98,6.51 4.98,6.84 4.20,7.40 3.64,8.18 3.31,9.18" />
    </edge>
    <edge id=":signal_w2" function="walkingarea">
        <lane id=":signal_w2_0" index="0" allow="pedestrian" speed="2.78" length="3.30" width="4.00" shape="7.20,-6.40 7.20,-8.40 5.20,-10.40 3.20,-10.40 3.31,-9.18 3.64,-8.18 4.20,-7.40 4.98,-6.84 5.98,-6.51" />
    </edge>
    <edge id=":signal_w3" function="walkingarea">
        <lane id=":signal_w3_0" index="0" allow="pedestrian" speed="2.78" length="3.30" width="4.00" shape="-3.20,-10.40 -5.20,-10.40 -7.20,-8.40 -7.20,-6.40 -5.98,-6.51 -4.98,-6.84 -4.20,-7.40 -3.64,-8.18 -3.31,-9.18" />
    </edge>
    <edge id=":south1_w0" function="walkingarea">
        <lane id=":south1_w0_0" index="0" allow="pedestrian" speed="2.78" length="8.40" width="2.00" shape="3.20,-150.00 5.20,-150.00 -5.20,-150.00 -3.20,-150.00" />
    </edge>
    <edge id=":west_w0" function="walkingarea">
        <lane id=":west_w0_0" index="0" allow="pedestrian" speed="2.78" length="14.80" width="2.00" shape="-200.00,-6.40 -200.00,-8.40 -200.00,8.40 -200.00,6.40" />
    </edge>

    <edge id="east-ring0" from="east" to="ring0" priority="2">
        <lane id="east-ring0_0" index="0" disallow="pedestrian" speed="13.89" length="124.18" shape="550.00,1.60 425.82,1.60" />
    </edge>
    <edge id="market-north2" from="market" to="north2" priority="1">
        <lane id="market-north2_0" index="0" disallow="pedestrian" speed="13.89" length="139.60" shape="201.60,10.40 201.60,150.00" />
    </edge>
    <edge id="market-ring2" from="market" to="ring2" priority="2">
        <lane id="market-ring2_0" index="0" disallow="pedestrian" speed="13.89" length="168.98" shape="205.20,-1.60 374.18,-1.60" />
    </edge>
    <edge id="market-signal" from="market" to="signal" priority="2">
        <lane id="market-signal_0" index="0" allow="pedestrian" speed="13.89" length="187.60" width="2.00" shape="194.80,7.40 7.20,7.40" />
        <lane id="market-signal_1" index="1" disallow="pedestrian" speed="13.89" length="187.60" shape="194.80,4.80 7.20,4.80" />
        <lane id="market-signal_2" index="2" disallow="pedestrian" speed="13.89" length="187.60" shape="194.80,1.60 7.20,1.60" />
    </edge>
    <edge id="market-south2" from="market" to="south2" priority="1">
        <lane id="market-south2_0" index="0" disallow="pedestrian" speed="13.89" length="139.60" shape="198.40,-10.40 198.40,-150.00" />
    </edge>
    <edge id="north1-signal" from="north1" to="signal" priority="1">
        <lane id="north1-signal_0" index="0" allow="pedestrian" speed="13.89" length="139.60" width="2.00" shape="-4.20,150.00 -4.20,10.40" />
        <lane id="north1-signal_1" index="1" disallow="pedestrian" speed="13.89" length="139.60" shape="-1.60,150.00 -1.60,10.40" />
    </edge>
    <edge id="north2-market" from="north2" to="market" priority="1">
        <lane id="north2-market_0" index="0" disallow="pedestrian" speed="13.89" length="139.60" shape="198.40,150.00 198.40,10.40" />
    </edge>
    <edge id="north3-ring1" from="north3" to="ring1" priority="1">
        <lane id="north3-ring1_0" index="0" disallow="pedestrian" speed="13.89" length="124.18" shape="398.40,150.00 398.40,25.82" />
    </edge>
    <edge id="ring0-east" from="ring0" to="east" priority="2">
        <lane id="ring0-east_0" index="0" disallow="pedestrian" speed="13.89" length="124.18" shape="425.82,-1.60 550.00,-1.60" />
    </edge>
    <edge id="ring0-ring1" from="ring0" to="ring1" priority="-1" shape="418.00,0.00 417.65,3.51 416.63,6.89 414.97,10.00 412.73,12.73 410.00,14.97 406.89,16.63 403.51,17.65 400.00,18.00">
        <lane id="ring0-ring1_0" index="0" disallow="pedestrian" speed="8.33" length="18.55" width="4.50" shape="419.10,6.48 418.72,7.75 416.85,11.26 414.33,14.33 411.26,16.85 407.75,18.72 406.48,19.10" />
    </edge>
    <edge id="ring1-north3" from="ring1" to="north3" priority="1">
        <lane id="ring1-north3_0" index="0" disallow="pedestrian" speed="13.89" length="124.18" shape="401.60,25.82 401.60,150.00" />
    </edge>
    <edge id="ring1-ring2" from="ring1" to="ring2" priority="-1" shape="400.00,18.00 396.49,17.65 393.11,16.63 390.00,14.97 387.27,12.73 385.03,10.00 383.37,6.89 382.35,3.51 382.00,0.00">
        <lane id="ring1-ring2_0" index="0" disallow="pedestrian" speed="8.33" length="18.55" width="4.50" shape="393.52,19.10 392.25,18.72 388.74,16.85 385.67,14.33 383.15,11.26 381.28,7.75 380.90,6.48" />
    </edge>
    <edge id="ring2-market" from="ring2" to="market" priority="2">
        <lane id="ring2-market_0" index="0" disallow="pedestrian" speed="13.89" length="168.98" shape="374.18,1.60 205.20,1.60" />
    </edge>
    <edge id="ring2-ring3" from="ring2" to="ring3" priority="-1" shape="382.00,0.00 382.35,-3.51 383.37,-6.89 385.03,-10.00 387.27,-12.73 390.00,-14.97 393.11,-16.63 396.49,-17.65 400.00,-18.00">
        <lane id="ring2-ring3_0" index="0" disallow="pedestrian" speed="8.33" length="18.55" width="4.50" shape="380.90,-6.48 381.28,-7.75 383.15,-11.26 385.67,-14.33 388.74,-16.85 392.25,-18.72 393.52,-19.10" />
    </edge>
    <edge id="ring3-ring0" from="ring3" to="ring0" priority="-1" shape="400.00,-18.00 403.51,-17.65 406.89,-16.63 410.00,-14.97 412.73,-12.73 414.97,-10.00 416.63,-6.89 417.65,-3.51 418.00,0.00">
        <lane id="ring3-ring0_0" index="0" disallow="pedestrian" speed="8.33" length="18.55" width="4.50" shape="406.48,-19.10 407.75,-18.72 411.26,-16.85 414.33,-14.33 416.85,-11.26 418.72,-7.75 419.10,-6.48" />
    </edge>
    <edge id="ring3-south3" from="ring3" to="south3" priority="1">
        <lane id="ring3-south3_0" index="0" disallow="pedestrian" speed="13.89" length="124.18" shape="398.40,-25.82 398.40,-150.00" />
    </edge>
    <edge id="signal-market" from="signal" to="market" priority="2">
        <lane id="signal-market_0" index="0" allow="pedestrian" speed="13.89" length="187.60" width="2.00" shape="7.20,-7.40 194.80,-7.40" />
        <lane id="signal-market_1" index="1" disallow="pedestrian" speed="13.89" length="187.60" shape="7.20,-4.80 194.80,-4.80" />
        <lane id="signal-market_2" index="2" disallow="pedestrian" speed="13.89" length="187.60" shape="7.20,-1.60 194.80,-1.60" />
    </edge>
    <edge id="signal-north1" from="signal" to="north1" priority="1">
        <lane id="signal-north1_0" index="0" allow="pedestrian" speed="13.89" length="139.60" width="2.00" shape="4.20,10.40 4.20,150.00" />
        <lane id="signal-north1_1" index="1" disallow="pedestrian" speed="13.89" length="139.60" shape="1.60,10.40 1.60,150.00" />
    </edge>
    <edge id="signal-south1" from="signal" to="south1" priority="1">
        <lane id="signal-south1_0" index="0" allow="pedestrian" speed="13.89" length="139.60" width="2.00" shape="-4.20,-10.40 -4.20,-150.00" />
        <lane id="signal-south1_1" index="1" disallow="pedestrian" speed="13.89" length="139.60" shape="-1.60,-10.40 -1.60,-150.00" />
    </edge>
    <edge id="signal-west" from="signal" to="west" priority="2">
        <lane id="signal-west_0" index="0" allow="pedestrian" speed="13.89" length="192.80" width="2.00" shape="-7.20,7.40 -200.00,7.40" />
        <lane id="signal-west_1" index="1" disallow="pedestrian" speed="13.89" length="192.80" shape="-7.20,4.80 -200.00,4.80" />
        <lane id="signal-west_2" index="2" disallow="pedestrian" speed="13.89" length="192.80" shape="-7.20,1.60 -200.00,1.60" />
    </edge>
    <edge id="south1-signal" from="south1" to="signal" priority="1">
        <lane id="south1-signal_0" index="0" allow="pedestrian" speed="13.89" length="139.60" width="2.00" shape="4.20,-150.00 4.20,-10.40" />
        <lane id="south1-signal_1" index="1" disallow="pedestrian" speed="13.89" length="139.60" shape="1.60,-150.00 1.60,-10.40" />
    </edge>
    <edge id="south2-market" from="south2" to="market" priority="1">
        <lane id="south2-market_0" index="0" disallow="pedestrian" speed="13.89" length="139.60" shape="201.60,-150.00 201.60,-10.40" />
    </edge>
    <edge id="south3-ring3" from="south3" to="ring3" priority="1">
        <lane id="south3-ring3_0" index="0" disallow="pedestrian" speed="13.89" length="124.18" shape="401.60,-150.00 401.60,-25.82" />
    </edge>
    <edge id="west-signal" from="west" to="signal" priority="2">
        <lane id="west-signal_0" index="0" allow="pedestrian" speed="13.89" length="192.80" width="2.00" shape="-200.00,-7.40 -7.20,-7.40" />
        <lane id="west-signal_1" index="1" disallow="pedestrian" speed="13.89" length="192.80" shape="-200.00,-4.80 -7.20,-4.80" />
        <lane id="west-signal_2" index="2" disallow="pedestrian" speed="13.89" length="192.80" shape="-200.00,-1.60 -7.20,-1.60" />
    </edge>

    <tlLogic id="signal" type="static" programID="0" offset="0">
        <phase duration="22" state="rrrgGGgrrrgGGgGrGr" />
        <phase duration="5" state="rrrgGGgrrrgGGgrrrr" />
        <phase duration="3" state="rrryyyyrrryyyyrrrr" />
        <phase duration="22" state="gGgrrrrgGgrrrrrGrG" />
        <phase duration="5" state="gGgrrrrgGgrrrrrrrr" />
        <phase duration="3" state="yyyrrrryyyrrrrrrrr" />
    </tlLogic>

    <junction id="east" type="dead_end" x="550.00" y="0.00" incLanes="ring0-east_0" intLanes="" shape="550.00,0.00 550.00,-3.20 550.00,0.00" />
    <junction id="market" type="priority" x="200.00" y="0.00" incLanes="north2-market_0 ring2-market_0 south2-market_0 signal-market_0 signal-market_1 signal-market_2" intLanes=":market_0_0 :market_1_0 :market_2_0 :market_3_0 :market_4_0 :market_12_0 :market_6_0 :market_7_0 :market_8_0 :market_9_0 :market_10_0 :market_13_0" shape="196.80,10.40 203.20,10.40 203.26,8.20 203.42,6.40 203.70,5.00 204.09,4.00 204.59,3.40 205.20,3.20 205.20,-3.20 204.09,-4.00 203.70,-5.00 203.42,-6.40 203.26,-8.20 203.20,-10.40 196.80,-10.40 196.58,-9.29 196.30,-8.90 195.91,-8.62 195.41,-8.46 194.80,-8.40 194.80,8.40 195.91,8.62 196.30,8.90 196.58,9.29 196.74,9.79">
        <request index="0" response="000000000000" foes="000000000000" cont="0" />
        <request index="1" response="111000110000" foes="111100110000" cont="0" />
        <request index="2" response="110111110000" foes="110111110000" cont="0" />
        <request index="3" response="000000000000" foes="100010000000" cont="0" />
        <request index="4" response="000000000000" foes="100110000110" cont="0" />
        <request index="5" response="111000000000" foes="111110000110" cont="1" />
        <request index="6" response="010000000000" foes="010000000100" cont="0" />
        <request index="7" response="110000111000" foes="110000111100" cont="0" />
        <request index="8" response="110000110010" foes="110000110110" cont="0" />
        <request index="9" response="000000000000" foes="000000100010" cont="0" />
        <request index="10" response="000000000000" foes="000111100110" cont="0" />
        <request index="11" response="000000011000" foes="000110111110" cont="1" />
    </junction>
    <junction id="north1" type="dead_end" x="0.00" y="150.00" incLanes="signal-north1_0 signal-north1_1" intLanes="" shape="0.00,150.00 5.20,150.00 0.00,150.00" />
    <junction id="north2" type="dead_end" x="200.00" y="150.00" incLanes="market-north2_0" intLanes="" shape="200.00,150.00 203.20,150.00 200.00,150.00" />
    <junction id="north3" type="dead_end" x="400.00" y="150.00" incLanes="ring1-north3_0" intLanes="" shape="400.00,150.00 403.20,150.00 400.00,150.00" />
    <junction id="ring0" type="priority" x="418.00" y="0.00" incLanes="east-ring0_0 ring3-ring0_0" intLanes=":ring0_0_0 :ring0_1_0 :ring0_2_0" shape="425.82,3.20 425.82,-3.20 423.83,-3.59 423.02,-4.08 422.35,-4.76 421.80,-5.64 421.38,-6.71 416.82,-6.25 417.58,-3.66 418.03,-1.68 418.18,-0.00 418.03,1.68 417.58,3.66 416.82,6.25 421.38,6.71 422.35,4.76 423.02,4.08 423.83,3.59 424.76,3.30">
        <request index="0" response="100" foes="100" cont="0" />
        <request index="1" response="000" foes="000" cont="0" />
        <request index="2" response="000" foes="001" cont="0" />
    </junction>
    <junction id="ring1" type="priority" x="400.00" y="18.00" incLanes="north3-ring1_0 ring0-ring1_0" intLanes=":ring1_0_0 :ring1_1_0 :ring1_2_0" shape="396.80,25.82 403.20,25.82 403.59,23.83 404.08,23.02 404.76,22.35 405.64,21.80 406.71,21.38 406.25,16.82 403.66,17.58 401.68,18.03 400.00,18.18 398.32,18.03 396.34,17.58 393.75,16.82 393.29,21.38 395.24,22.35 395.92,23.02 396.41,23.83 396.70,24.76">
        <request index="0" response="100" foes="100" cont="0" />
        <request index="1" response="000" foes="000" cont="0" />
        <request index="2" response="000" foes="001" cont="0" />
    </junction>
    <junction id="ring2" type="priority" x="382.00" y="0.00" incLanes="ring1-ring2_0 market-ring2_0" intLanes=":ring2_0_0 :ring2_1_0 :ring2_2_0" shape="378.62,6.71 383.18,6.25 382.42,3.66 381.97,1.68 381.82,0.00 381.97,-1.68 382.42,-3.66 383.18,-6.25 378.62,-6.71 377.65,-4.76 376.98,-4.08 376.17,-3.59 375.24,-3.30 374.18,-3.20 374.18,3.20 376.17,3.59 376.98,4.08 377.65,4.76 378.20,5.64">
        <request index="0" response="000" foes="000" cont="0" />
        <request index="1" response="000" foes="100" cont="0" />
        <request index="2" response="010" foes="010" cont="0" />
    </junction>
    <junction id="ring3" type="priority" x="400.00" y="-18.00" incLanes="south3-ring3_0 ring2-ring3_0" intLanes=":ring3_0_0 :ring3_1_0 :ring3_2_0" shape="406.25,-16.82 406.71,-21.38 404.76,-22.35 404.08,-23.02 403.59,-23.83 403.30,-24.76 403.20,-25.82 396.80,-25.82 396.41,-23.83 395.92,-23.02 395.24,-22.35 394.36,-21.80 393.29,-21.38 393.75,-16.82 396.34,-17.58 398.32,-18.03 400.00,-18.18 401.68,-18.03 403.66,-17.58">
        <request index="0" response="100" foes="100" cont="0" />
        <request index="1" response="000" foes="000" cont="0" />
        <request index="2" response="000" foes="001" cont="0" />
    </junction>
    <junction id="signal" type="traffic_light" x="0.00" y="0.00" incLanes="north1-signal_0 north1-signal_1 market-signal_0 market-signal_1 market-signal_2 south1-signal_0 south1-signal_1 west-signal_0 west-signal_1 west-signal_2 :signal_w1_0 :signal_w2_0 :signal_w3_0 :signal_w0_0" intLanes=":signal_14_0 :signal_1_0 :signal_15_0 :signal_16_0 :signal_4_0 :signal_4_1 :signal_17_0 :signal_18_0 :signal_8_0 :signal_19_0 :signal_20_0 :signal_11_0 :signal_11_1 :signal_21_0 :signal_c0_0 :signal_c1_0 :signal_c2_0 :signal_c3_0" shape="-5.20,10.40 5.20,10.40 5.42,9.29 5.70,8.90 6.09,8.62 6.59,8.46 7.20,8.40 7.20,-8.40 6.09,-8.62 5.70,-8.90 5.42,-9.29 5.26,-9.79 5.20,-10.40 -5.20,-10.40 -5.42,-9.29 -5.70,-8.90 -6.09,-8.62 -6.59,-8.46 -7.20,-8.40 -7.20,8.40 -6.09,8.62 -5.70,8.90 -5.42,9.29 -5.26,9.79">
        <request index="0" response="100100000000110000" foes="100100000000110000" cont="1" />
        <request index="1" response="010111110001110000" foes="010111111001110000" cont="0" />
        <request index="2" response="001111100101110000" foes="001111100101110000" cont="1" />
        <request index="3" response="001100000000000000" foes="001110000100000000" cont="1" />
        <request index="4" response="101000000000000101" foes="101010001100000111" cont="0" />
        <request index="5" response="101000001000000100" foes="101010001100000111" cont="0" />
        <request index="6" response="011001111000000100" foes="011001111100000110" cont="1" />
        <request index="7" response="011001100000000000" foes="011001100000000000" cont="1" />
        <request index="8" response="010111100001111000" foes="010111100001111100" cont="0" />
        <request index="9" response="110011100001110010" foes="110011100001110010" cont="1" />
        <request index="10" response="110000000000000000" foes="110000000001000010" cont="1" />
        <request index="11" response="101000001010000000" foes="101000001111000110" cont="0" />
        <request index="12" response="101000001000000100" foes="101000001111000110" cont="0" />
        <request index="13" response="100100001000111100" foes="100100001100111110" cont="1" />
        <request index="14" response="000000000000000000" foes="000010000100001111" cont="0" />
        <request index="15" response="000000000000000000" foes="000001100011111100" cont="0" />
        <request index="16" response="000000000000000000" foes="000000011111000010" cont="0" />
        <request index="17" response="000000000000000000" foes="000011111000110001" cont="0" />
    </junction>
    <junction id="south1" type="dead_end" x="0.00" y="-150.00" incLanes="signal-south1_0 signal-south1_1" intLanes="" shape="0.00,-150.00 -5.20,-150.00 0.00,-150.00" />
    <junction id="south2" type="dead_end" x="200.00" y="-150.00" incLanes="market-south2_0" intLanes="" shape="200.00,-150.00 196.80,-150.00 200.00,-150.00" />
    <junction id="south3" type="dead_end" x="400.00" y="-150.00" incLanes="ring3-south3_0" intLanes="" shape="400.00,-150.00 396.80,-150.00 400.00,-150.00" />
    <junction id="west" type="dead_end" x="-200.00" y="0.00" incLanes="signal-west_0 signal-west_1 signal-west_2" intLanes="" shape="-200.00,0.00 -200.00,8.40 -200.00,0.00" />

    <junction id=":market_12_0" type="internal" x="201.91" y="0.52" incLanes=":market_5_0 signal-market_1" intLanes=":market_1_0 :market_2_0 :market_7_0 :market_8_0 :market_9_0 :market_10_0" />
    <junction id=":market_13_0" type="internal" x="197.58" y="-0.90" incLanes=":market_11_0 ring2-market_0" intLanes=":market_1_0 :market_2_0 :market_3_0 :market_4_0 :market_7_0 :market_8_0" />
    <junction id=":signal_14_0" type="internal" x="-3.20" y="6.08" incLanes=":signal_0_0" intLanes=":signal_4_0 :signal_4_1 :signal_9_0 :signal_c0_0 :signal_c3_0" />
    <junction id=":signal_15_0" type="internal" x="-0.94" y="4.89" incLanes=":signal_2_0 south1-signal_1" intLanes=":signal_4_0 :signal_4_1 :signal_6_0 :signal_7_0 :signal_8_0 :signal_11_0 :signal_11_1 :signal_13_0 :signal_c0_0 :signal_c1_0" />
    <junction id=":signal_16_0" type="internal" x="2.88" y="6.40" incLanes=":signal_3_0" intLanes=":signal_8_0 :signal_13_0 :signal_c0_0 :signal_c1_0" />
    <junction id=":signal_17_0" type="internal" x="3.56" y="0.89" incLanes=":signal_6_0 west-signal_1 west-signal_2" intLanes=":signal_1_0 :signal_2_0 :signal_8_0 :signal_9_0 :signal_10_0 :signal_11_0 :signal_11_1 :signal_c1_0 :signal_c2_0" />
    <junction id=":signal_18_0" type="internal" x="3.20" y="-6.08" incLanes=":signal_7_0" intLanes=":signal_2_0 :signal_11_0 :signal_11_1 :signal_c1_0 :signal_c2_0" />
    <junction id=":signal_19_0" type="internal" x="0.94" y="-4.89" incLanes=":signal_9_0 north1-signal_1" intLanes=":signal_0_0 :signal_1_0 :signal_4_0 :signal_4_1 :signal_6_0 :signal_11_0 :signal_11_1 :signal_13_0 :signal_c2_0 :signal_c3_0" />
    <junction id=":signal_20_0" type="internal" x="-2.88" y="-6.40" incLanes=":signal_10_0" intLanes=":signal_1_0 :signal_6_0 :signal_c2_0 :signal_c3_0" />
    <junction id=":signal_21_0" type="internal" x="-3.56" y="-0.89" incLanes=":signal_13_0 market-signal_1 market-signal_2" intLanes=":signal_1_0 :signal_2_0 :signal_3_0 :signal_4_0 :signal_4_1 :signal_8_0 :signal_9_0 :signal_c0_0 :signal_c3_0" />

    <connection from="east-ring0" to="ring0-ring1" fromLane="0" toLane="0" via=":ring0_0_0" dir="r" state="m" visibility="9.00" />
    <connection from="market-ring2" to="ring2-ring3" fromLane="0" toLane="0" via=":ring2_2_0" dir="r" state="m" visibility="9.00" />
    <connection from="market-signal" to="signal-north1" fromLane="1" toLane="1" via=":signal_3_0" tl="signal" linkIndex="3" dir="r" state="o" />
    <connection from="market-signal" to="signal-west" fromLane="1" toLane="1" via=":signal_4_0" tl="signal" linkIndex="4" dir="s" state="o" />
    <connection from="market-signal" to="signal-west" fromLane="2" toLane="2" via=":signal_4_1" tl="signal" linkIndex="5" dir="s" state="o" />
    <connection from="market-signal" to="signal-south1" fromLane="2" toLane="1" via=":signal_6_0" tl="signal" linkIndex="6" dir="l" state="o" />
    <connection from="north1-signal" to="signal-west" fromLane="1" toLane="1" via=":signal_0_0" tl="signal" linkIndex="0" dir="r" state="o" />
    <connection from="north1-signal" to="signal-south1" fromLane="1" toLane="1" via=":signal_1_0" tl="signal" linkIndex="1" dir="s" state="o" />
    <connection from="north1-signal" to="signal-market" fromLane="1" toLane="2" via=":signal_2_0" tl="signal" linkIndex="2" dir="l" state="o" />
    <connection from="north2-market" to="market-signal" fromLane="0" toLane="1" via=":market_0_0" dir="r" state="M" />
    <connection from="north2-market" to="market-south2" fromLane="0" toLane="0" via=":market_1_0" dir="s" state="m" />
    <connection from="north2-market" to="market-ring2" fromLane="0" toLane="0" via=":market_2_0" dir="l" state="m" />
    <connection from="north3-ring1" to="ring1-ring2" fromLane="0" toLane="0" via=":ring1_0_0" dir="r" state="m" visibility="9.00" />
    <connection from="ring0-ring1" to="ring1-north3" fromLane="0" toLane="0" via=":ring1_1_0" dir="r" state="M" />
    <connection from="ring0-ring1" to="ring1-ring2" fromLane="0" toLane="0" via=":ring1_2_0" dir="s" state="M" />
    <connection from="ring1-ring2" to="ring2-market" fromLane="0" toLane="0" via=":ring2_0_0" dir="r" state="M" />
    <connection from="ring1-ring2" to="ring2-ring3" fromLane="0" toLane="0" via=":ring2_1_0" dir="s" state="M" />
    <connection from="ring2-market" to="market-north2" fromLane="0" toLane="0" via=":market_3_0" dir="r" state="M" />
    <connection from="ring2-market" to="market-signal" fromLane="0" toLane="2" via=":market_4_0" dir="s" state="M" />
    <connection from="ring2-market" to="market-south2" fromLane="0" toLane="0" via=":market_5_0" dir="l" state="m" />
    <connection from="ring2-ring3" to="ring3-south3" fromLane="0" toLane="0" via=":ring3_1_0" dir="r" state="M" />
    <connection from="ring2-ring3" to="ring3-ring0" fromLane="0" toLane="0" via=":ring3_2_0" dir="s" state="M" />
    <connection from="ring3-ring0" to="ring0-east" fromLane="0" toLane="0" via=":ring0_1_0" dir="r" state="M" />
    <connection from="ring3-ring0" to="ring0-ring1" fromLane="0" toLane="0" via=":ring0_2_0" dir="s" state="M" />
    <connection from="signal-market" to="market-south2" fromLane="1" toLane="0" via=":market_9_0" dir="r" state="M" />
    <connection from="signal-market" to="market-ring2" fromLane="1" toLane="0" via=":market_10_0" dir="s" state="M" />
    <connection from="signal-market" to="market-north2" fromLane="2" toLane="0" via=":market_11_0" dir="l" state="m" />
    <connection from="south1-signal" to="signal-market" fromLane="1" toLane="1" via=":signal_7_0" tl="signal" linkIndex="7" dir="r" state="o" />
    <connection from="south1-signal" to="signal-north1" fromLane="1" toLane="1" via=":signal_8_0" tl="signal" linkIndex="8" dir="s" state="o" />
    <connection from="south1-signal" to="signal-west" fromLane="1" toLane="2" via=":signal_9_0" tl="signal" linkIndex="9" dir="l" state="o" />
    <connection from="south2-market" to="market-ring2" fromLane="0" toLane="0" via=":market_6_0" dir="r" state="m" />
    <connection from="south2-market" to="market-north2" fromLane="0" toLane="0" via=":market_7_0" dir="s" state="m" />
    <connection from="south2-market" to="market-signal" fromLane="0" toLane="2" via=":market_8_0" dir="l" state="m" />
    <connection from="south3-ring3" to="ring3-ring0" fromLane="0" toLane="0" via=":ring3_0_0" dir="r" state="m" visibility="9.00" />
    <connection from="west-signal" to="signal-south1" fromLane="1" toLane="1" via=":signal_10_0" tl="signal" linkIndex="10" dir="r" state="o" />
    <connection from="west-signal" to="signal-market" fromLane="1" toLane="1" via=":signal_11_0" tl="signal" linkIndex="11" dir="s" state="o" />
    <connection from="west-signal" to="signal-market" fromLane="2" toLane="2" via=":signal_11_1" tl="signal" linkIndex="12" dir="s" state="o" />
    <connection from="west-signal" to="signal-north1" fromLane="2" toLane="1" via=":signal_13_0" tl="signal" linkIndex="13" dir="l" state="o" />

    <connection from=":market_0" to="market-signal" fromLane="0" toLane="1" dir="r" state="M" />
    <connection from=":market_1" to="market-south2" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from=":market_2" to="market-ring2" fromLane="0" toLane="0" dir="l" state="M" />
    <connection from=":market_3" to="market-north2" fromLane="0" toLane="0" dir="r" state="M" />
    <connection from=":market_4" to="market-signal" fromLane="0" toLane="2" dir="s" state="M" />
    <connection from=":market_5" to="market-south2" fromLane="0" toLane="0" via=":market_12_0" dir="l" state="m" />
    <connection from=":market_12" to="market-south2" fromLane="0" toLane="0" dir="l" state="M" />
    <connection from=":market_6" to="market-ring2" fromLane="0" toLane="0" dir="r" state="M" />
    <connection from=":market_7" to="market-north2" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from=":market_8" to="market-signal" fromLane="0" toLane="2" dir="l" state="M" />
    <connection from=":market_9" to="market-south2" fromLane="0" toLane="0" dir="r" state="M" />
    <connection from=":market_10" to="market-ring2" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from=":market_11" to="market-north2" fromLane="0" toLane="0" via=":market_13_0" dir="l" state="m" />
    <connection from=":market_13" to="market-north2" fromLane="0" toLane="0" dir="l" state="M" />
    <connection from=":ring0_0" to="ring0-ring1" fromLane="0" toLane="0" dir="r" state="M" />
    <connection from=":ring0_1" to="ring0-east" fromLane="0" toLane="0" dir="r" state="M" />
    <connection from=":ring0_2" to="ring0-ring1" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from=":ring1_0" to="ring1-ring2" fromLane="0" toLane="0" dir="r" state="M" />
    <connection from=":ring1_1" to="ring1-north3" fromLane="0" toLane="0" dir="r" state="M" />
    <connection from=":ring1_2" to="ring1-ring2" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from=":ring2_0" to="ring2-market" fromLane="0" toLane="0" dir="r" state="M" />
    <connection from=":ring2_1" to="ring2-ring3" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from=":ring2_2" to="ring2-ring3" fromLane="0" toLane="0" dir="r" state="M" />
    <connection from=":ring3_0" to="ring3-ring0" fromLane="0" toLane="0" dir="r" state="M" />
    <connection from=":ring3_1" to="ring3-south3" fromLane="0" toLane="0" dir="r" state="M" />
    <connection from=":ring3_2" to="ring3-ring0" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from=":signal_0" to="signal-west" fromLane="0" toLane="1" via=":signal_14_0" dir="r" state="m" />
    <connection from=":signal_14" to="signal-west" fromLane="0" toLane="1" dir="r" state="m" />
    <connection from=":signal_1" to="signal-south1" fromLane="0" toLane="1" dir="s" state="M" />
    <connection from=":signal_2" to="signal-market" fromLane="0" toLane="2" via=":signal_15_0" dir="l" state="m" />
    <connection from=":signal_15" to="signal-market" fromLane="0" toLane="2" dir="l" state="m" />
    <connection from=":signal_3" to="signal-north1" fromLane="0" toLane="1" via=":signal_16_0" dir="r" state="m" />
    <connection from=":signal_16" to="signal-north1" fromLane="0" toLane="1" dir="r" state="m" />
    <connection from=":signal_4" to="signal-west" fromLane="0" toLane="1" dir="s" state="M" />
    <connection from=":signal_4" to="signal-west" fromLane="1" toLane="2" dir="s" state="M" />
    <connection from=":signal_6" to="signal-south1" fromLane="0" toLane="1" via=":signal_17_0" dir="l" state="m" />
    <connection from=":signal_17" to="signal-south1" fromLane="0" toLane="1" dir="l" state="m" />
    <connection from=":signal_7" to="signal-market" fromLane="0" toLane="1" via=":signal_18_0" dir="r" state="m" />
    <connection from=":signal_18" to="signal-market" fromLane="0" toLane="1" dir="r" state="m" />
    <connection from=":signal_8" to="signal-north1" fromLane="0" toLane="1" dir="s" state="M" />
    <connection from=":signal_9" to="signal-west" fromLane="0" toLane="2" via=":signal_19_0" dir="l" state="m" />
    <connection from=":signal_19" to="signal-west" fromLane="0" toLane="2" dir="l" state="m" />
    <connection from=":signal_10" to="signal-south1" fromLane="0" toLane="1" via=":signal_20_0" dir="r" state="m" />
    <connection from=":signal_20" to="signal-south1" fromLane="0" toLane="1" dir="r" state="m" />
    <connection from=":signal_11" to="signal-market" fromLane="0" toLane="1" dir="s" state="M" />
    <connection from=":signal_11" to="signal-market" fromLane="1" toLane="2" dir="s" state="M" />
    <connection from=":signal_13" to="signal-north1" fromLane="0" toLane="1" via=":signal_21_0" dir="l" state="m" />
    <connection from=":signal_21" to="signal-north1" fromLane="0" toLane="1" dir="l" state="m" />

    <connection from=":north1_w0" to="north1-signal" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from="signal-north1" to=":north1_w0" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from=":signal_c0" to=":signal_w0" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from=":signal_c1" to=":signal_w1" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from=":signal_c2" to=":signal_w2" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from=":signal_c3" to=":signal_w3" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from=":signal_w0" to=":signal_c3" fromLane="0" toLane="0" tl="signal" linkIndex="17" dir="s" state="M" />
    <connection from=":signal_w0" to="signal-west" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from="north1-signal" to=":signal_w0" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from=":signal_w1" to=":signal_c0" fromLane="0" toLane="0" tl="signal" linkIndex="14" dir="s" state="M" />
    <connection from=":signal_w1" to="signal-north1" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from="market-signal" to=":signal_w1" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from=":signal_w2" to=":signal_c1" fromLane="0" toLane="0" tl="signal" linkIndex="15" dir="s" state="M" />
    <connection from=":signal_w2" to="signal-market" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from="south1-signal" to=":signal_w2" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from=":signal_w3" to=":signal_c2" fromLane="0" toLane="0" tl="signal" linkIndex="16" dir="s" state="M" />
    <connection from=":signal_w3" to="signal-south1" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from="west-signal" to=":signal_w3" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from=":south1_w0" to="south1-signal" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from="signal-south1" to=":south1_w0" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from=":west_w0" to="west-signal" fromLane="0" toLane="0" dir="s" state="M" />
    <connection from="signal-west" to=":west_w0" fromLane="0" toLane="0" dir="s" state="M" />
    <roundabout nodes="ring0 ring1 ring2 ring3" edges="ring0-ring1 ring1-ring2 ring2-ring3 ring3-ring0" />

</net>