<?xml version="1.0" ?>
<!DOCTYPE coverage SYSTEM "http://cobertura.sourceforge.net/xml/coverage-04.dtd">
<coverage lines-valid="9" lines-covered="7" line-rate="0.7777" branches-valid="3" branches-covered="2" branch-rate="0.6666" timestamp="1798900869840" complexity="0" version="0.1">
  <sources>
    <source>/builds/shop</source>
  </sources>
  <packages>
    <package name="main" line-rate="0.7777" branch-rate="0.6666">
      <classes>
        <class name="cart.mjs" filename="web/cart.mjs" line-rate="0.7777" branch-rate="0.6666">
          <methods>
            <method name="one" hits="0" signature="()V">
              <lines>
                <line number="1" hits="0"/>
              </lines>
            </method>
            <method name="two" hits="1" signature="()V">
              <lines>
                <line number="2" hits="1"/>
              </lines>
            </method>
          </methods>
          <lines>
            <line number="1" hits="1" branch="true" condition-coverage="100% (1/1)"/>
            <line number="2" hits="1" branch="true" condition-coverage="100% (1/1)"/>
            <line number="3" hits="1" branch="false"/>
            <line number="4" hits="1" branch="false"/>
            <line number="5" hits="1" branch="true" condition-coverage="0% (0/1)"/>
            <line number="6" hits="0" branch="false"/>
            <line number="7" hits="0" branch="false"/>
            <line number="8" hits="1" branch="false"/>
            <line number="9" hits="1" branch="false"/>
          </lines>
        </class>
      </classes>
    </package>
  </packages>
</coverage>
